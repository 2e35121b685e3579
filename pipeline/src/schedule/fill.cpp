// Opens a job's next chunk, grants it upload slots, and fills them from the caller's data.

#include <algorithm>

#include "base/clock.hpp"
#include "schedule/device_backend.hpp"

namespace planeflow::detail {
namespace {

void add_pieces(const DeviceJob& job, std::size_t port, const Window& window,
                std::vector<Piece>& pieces) {
  const bool staged = job.ports[port].mode == Report::Mode::staged;
  const std::size_t end = window.offset + window.bytes;
  for (std::size_t offset = window.offset; offset < end; offset += pieces.back().bytes) {
    const bool is_last = !staged || end - offset <= job.piece_bytes;
    const std::size_t stop =
        is_last ? end : job.ports[port].store->cut(offset, offset + job.piece_bytes);
    pieces.push_back({port, offset, stop - offset, staged});
  }
}

}  // namespace

bool DeviceBackend::open_chunk(DeviceJob& job) {
  const JobState& state = *job.state;
  if (state.failure || !job.next || job.flights.size() >= job.window) return false;
  if (!job.flights.empty() && state.plan->is_at_barrier(*job.next)) return false;
  // One chunk of each job queues for slots, so that jobs take turns.
  if (std::ranges::find(upload_queue_, &job, &Flight::job) != upload_queue_.end()) return false;

  Flight& flight = job.flights.emplace_back(Flight{&job, *job.next, now()});
  job.next = state.plan->chunk_after(flight.range);
  if (job.constant_bytes > 0 && flight.range.number < devices_.size()) {
    flight.carries_to = flight.range.number;
  }
  for (std::size_t index = 0; index < job.ports.size(); ++index) {
    const Port& port = job.ports[index];
    const BoundData& binding = state.bindings[port.binding];
    const Window& window = flight.windows.emplace_back(
        port.is_table ? state.plan->table_window(port.binding, flight.range)
                      : state.plan->window(port.binding, flight.range));
    if (port.mode == Report::Mode::resident) continue;
    const bool crosses = port.mode != Report::Mode::zero_copy;
    const bool carried = binding.is_constant() && flight.carries_to;
    // Mapped input is not copied, but it may have to be inspected.
    if (port.is_table || carried || (binding.is_read() && (crosses || binding.is_inspected()))) {
      add_pieces(job, index, window, flight.uploads);
    }
    if (!port.is_table && binding.is_written() && crosses) {
      add_pieces(job, index, window, flight.downloads);
    }
  }
  for (const Piece& piece : flight.uploads) {
    if (piece.staged) flight.upload_slot_bytes = std::max(flight.upload_slot_bytes, piece.bytes);
  }
  upload_queue_.push_back(&flight);
  // A chunk that needs no slot does not queue behind those that do.
  if (std::ranges::none_of(flight.uploads, &Piece::staged)) {
    std::rotate(upload_queue_.begin(), upload_queue_.end() - 1, upload_queue_.end());
    grant_upload_slots();
  }
  return true;
}

// Only the first chunk in the queue gets slots. So at most one chunk has some but not all that it
// needs, and each slot that this one frees comes back to it and fits: fills cannot deadlock.
void DeviceBackend::grant_upload_slots() {
  for (; !upload_queue_.empty(); upload_queue_.pop_front()) {
    Flight& flight = *upload_queue_.front();
    for (; flight.uploads_granted < flight.uploads.size(); ++flight.uploads_granted) {
      Piece& piece = flight.uploads[flight.uploads_granted];
      if (!piece.take_slot(upload_ring_, flight.upload_slot_bytes)) return;
      post_fill(flight, piece);
    }
  }
}

void DeviceBackend::post_fill(Flight& flight, Piece& piece) {
  const Port& port = flight.job->ports[piece.port];
  if (!piece.staged && !flight.job->state->bindings[port.binding].is_inspected()) return;
  post_parts(flight, piece, Report::Step::fill,
             [&port, &piece](std::size_t offset, std::size_t bytes) {
               if (!piece.staged) return port.store->inspect(offset, bytes);
               port.store->read(offset, {piece.slot + (offset - piece.offset), bytes});
             });
}

}  // namespace planeflow::detail
