#include "schedule/flight.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/clock.hpp"
#include "schedule/device_job.hpp"
#include "schedule/lane.hpp"

namespace planeflow::detail {

Flight::Flight(DeviceJob& owner, const ChunkRange& chunk)
    : Manifest(owner.state, owner.routing, owner.sizes.piece_bytes, chunk),
      job(&owner),
      opened(state->timed ? now() : 0),
      counts_awaited_(
          static_cast<std::size_t>(std::ranges::count(downloads, Piece::Way::count, &Piece::way))) {
}

void Flight::return_in_same_slots() {
  if (uploads_granted_ < uploads.size()) return;
  for (Piece& down : downloads) {
    const auto up = std::ranges::find_if(uploads, [&down](const Piece& piece) {
      return piece.store == down.store && piece.offset == down.offset && piece.bytes == down.bytes;
    });
    if (up == uploads.end()) continue;
    down.slot = up->slot;
    down.ring = std::exchange(up->ring, nullptr);
  }
}

void Flight::release_slots() {
  for (Piece& piece : uploads) piece.release_slot();
  for (Piece& piece : downloads) piece.release_slot();
}

void Flight::begin_part(Piece& piece) {
  ++piece.parts_left;
  ++parts_awaited_;
}

bool Flight::end_part(Piece& piece) {
  --parts_awaited_;
  return --piece.parts_left == 0;
}

bool Flight::is_ready_for_lane() const {
  const auto first = std::ranges::find_if(uploads, &Piece::needs_slot);
  return first == uploads.end() || (first->slot != nullptr && first->parts_left == 0);
}

void Flight::join(Lane& lane) {
  lane_ = &lane;
  phase_ = Phase::queued;
}

bool Flight::can_launch() const {
  const JobOnDevice& here = job->on_devices[lane_->place().device];
  if (job->in_order && here.stages_issued != range.number / job->routing.devices.size())
    return false;
  return job->routing.shared_bytes == 0 || carries_to || here.shared_has_landed;
}

std::optional<Operation> Flight::next_operation() {
  Operation next{.flight = this,
                 .is_last_upload = issued_ + 1 == uploads.size(),
                 .is_last = issued_ + 1 == operations()};
  if (issued_ < uploads.size()) {
    if (issued_ >= uploads_granted_ || uploads[issued_].parts_left > 0) return std::nullopt;
    next.step = Report::Step::upload;
    next.piece = &uploads[issued_];
  } else if (issued_ > uploads.size()) {
    const std::size_t download = issued_ - uploads.size() - 1;
    if (download >= downloads_granted_) return std::nullopt;
    next.step = Report::Step::download;
    next.piece = &downloads[download];
  } else if (!can_launch()) {
    return std::nullopt;
  }
  return next;
}

void Flight::issued(bool has_event) {
  phase_ = Phase::issuing;
  ++issued_;
  if (has_event) ++events_awaited_;
}

bool Flight::is_issued() const { return issued_ == operations() && counts_awaited_ == 0; }

void Flight::leave_queue() { phase_ = events_awaited_ > 0 ? Phase::in_stream : Phase::off_device; }

void Flight::land(const Operation& operation) {
  Piece* piece = operation.piece;
  for (Piece& upload : uploads | std::views::drop(uploads_landed_)) {
    if (operation.step == Report::Step::upload && &upload > piece) break;
    upload.release_slot();
    ++uploads_landed_;
  }
  if (carries_to && uploads_landed_ == uploads.size()) {
    job->on_devices[*carries_to].shared_has_landed = true;
  }
  if (piece != nullptr && piece->way == Piece::Way::count && !state->failure) {
    job->state.guarded([&] {
      add_appended(*piece);
      --counts_awaited_;
    });
    piece->release_slot();
  }
  if (--events_awaited_ == 0 && phase_ == Phase::in_stream) phase_ = Phase::off_device;
}

}  // namespace planeflow::detail
