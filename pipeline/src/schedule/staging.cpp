#include "schedule/staging.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/pages.hpp"

namespace planeflow::detail {
namespace {

using Step = Report::Step;
using Way = Piece::Way;

}  // namespace

Staging::Staging(Dispatcher& dispatcher, Device& device, std::size_t budget,
                 std::size_t largest_slot, OnFailure on_failure)
    : dispatcher_(&dispatcher),
      device_(&device),
      on_failure_(std::move(on_failure)),
      upload_ring_(budget / 2, largest_slot),
      download_ring_(budget / 2, largest_slot) {}

void Staging::grow(const std::list<DeviceJob*>& jobs) noexcept {
  grow(upload_ring_, jobs, &Sizes::upload_room);
  grow(download_ring_, jobs, &Sizes::download_room);
}

void Staging::grow(Ring& ring, const std::list<DeviceJob*>& jobs,
                   std::size_t Sizes::* room) noexcept {
  std::size_t total = 0;
  for (DeviceJob* job : jobs) {
    if (job->state.failure || job->sizes.*room == 0) continue;
    total += job->sizes.*room;
    // A task for each block, so that the threads share the page faults.
    job->state.guarded([&] {
      while (ring.wants_block(total)) {
        dispatcher_->post(job->state,
                          [this, &ring, job](Lock& lock) { add_block(ring, *job, lock); });
        ring.promise();
        ++job->tasks;
      }
    });
  }
}

void Staging::add_block(Ring& ring, DeviceJob& job, Lock& lock) {
  Owned memory;
  Owned pin;
  const auto failure = unlocked(lock, std::nullopt, [&] {
    // Huge pages, registered: about ten times quicker than cudaMallocHost.
    memory = map_pages(ring.block_bytes());
    touch_pages(memory.get(), ring.block_bytes());
    pin = device_->pin(memory.get(), ring.block_bytes(), false);
  });
  if (failure) {
    on_failure_(job.state, failure, lock);
    ring.withdraw();
  } else {
    ring.add(std::move(memory), std::move(pin));
  }
  --job.tasks;
}

void Staging::drop_failed() noexcept {
  const auto failed = [](const Flight* flight) { return bool(flight->state->failure); };
  std::erase_if(upload_queue_, failed);
  std::erase_if(download_queue_, failed);
}

bool Staging::has_queued_upload(const DeviceJob& job) const {
  return std::ranges::find(upload_queue_, &job, &Flight::job) != upload_queue_.end();
}

void Staging::queue_uploads(Flight& flight) {
  if (std::ranges::any_of(flight.uploads, &Piece::needs_slot))
    return upload_queue_.push_back(&flight);
  // A chunk that needs no slot does not queue behind those that do.
  upload_queue_.push_front(&flight);
  grant_uploads();
}

// Only the first chunk in the queue gets slots. So at most one chunk has some but not all that it
// needs, and each slot that this one frees comes back to it and fits: fills cannot deadlock.
void Staging::grant_uploads() noexcept {
  for (; !upload_queue_.empty(); upload_queue_.pop_front()) {
    Flight& flight = *upload_queue_.front();
    const auto grant = [&](Piece& piece) {
      if (!piece.take_slot(upload_ring_, piece.slot_bytes, flight.job->sizes.upload_reach))
        return false;
      if (piece.way != Way::direct) post_parts(flight, piece, flight.state->spec.input_step);
      return true;
    };
    if (!flight.grant_uploads(grant)) return;
  }
}

void Staging::queue_downloads(Flight& flight) {
  if (flight.state->polled) flight.return_in_same_slots();
  if (std::ranges::any_of(flight.downloads, &Piece::needs_slot)) {
    download_queue_.push_back(&flight);
  } else {
    flight.grant_downloads([](const Piece& /*piece*/) { return true; });
  }
}

// In the order in which chunks got their lanes. The first in this queue is therefore first on its
// lane, or behind chunks that have all they need: downloads cannot deadlock. It stays first until
// the counts of its appends have landed, which therefore land in chunk order.
void Staging::grant_downloads() noexcept {
  for (; !download_queue_.empty(); download_queue_.pop_front()) {
    Flight& flight = *download_queue_.front();
    const auto grant = [&](Piece& piece) {
      return piece.take_slot(download_ring_, piece.bytes, flight.job->sizes.download_reach);
    };
    if (!flight.grant_downloads(grant)) return;
  }
}

void Staging::drain(Flight& flight, Piece& piece) noexcept {
  post_parts(flight, piece, Step::drain);
}

void Staging::post_parts(Flight& flight, Piece& piece, Step step) noexcept {
  JobState& state = flight.job->state;
  const std::size_t end = piece.offset + piece.bytes;
  const std::size_t part_bytes = flight.job->sizes.part_bytes;
  state.guarded([&] {
    for (std::size_t offset = piece.offset, stop = 0; offset < end; offset = stop) {
      stop = std::min(end, piece.store->cut(offset, offset + part_bytes));
      // What cuts between elements have left over is not worth a task.
      if (piece.way == Way::staged && end - stop < part_bytes / 16) stop = end;
      const Report::Interval part{
          .step = step, .chunk = flight.range.number, .bytes = stop - offset};
      dispatcher_->post(state, [=, this, &flight, &piece](Lock& lock) {
        copy_part(flight, piece, part, offset, lock);
      });
      flight.begin_part(piece);
    }
  });
}

void Staging::copy_part(Flight& flight, Piece& piece, Report::Interval part, std::size_t offset,
                        Lock& lock) {
  JobState& state = flight.job->state;
  DiskUse disk_use;
  std::size_t errands = 0;
  const auto read = [&] {
    piece.store->read(offset, {piece.slot + (offset - piece.offset), part.bytes});
  };
  const auto copy = [&] {
    const Annotation annotation(dispatcher_->annotator(), part.step, state.report.name, part.chunk);
    part.begin_seconds = now();
    if (piece.way == Way::inspected) {
      piece.store->inspect(offset, part.bytes);
    } else if (part.step != Step::drain) {
      state.timed ? disk_use.measure(read) : read();
    } else {
      if (state.spec.options.check) state.spec.options.check();
      piece.store->write(offset, {piece.slot + (offset - piece.offset), part.bytes});
    }
    part.end_seconds = now();
    errands = piece.store->take_errands();
  };
  if (!state.failure) state.fail(unlocked(lock, part.chunk, copy));
  if (state.timed && !state.failure) state.guarded([&] { state.timeline.add_here(part); });
  state.disk_use.add(disk_use);
  for (; errands > 0; --errands) post_errand(*flight.job, *piece.store, part);
  const bool was_last = flight.end_part(piece);
  if (was_last && part.step == Step::drain) piece.release_slot();
  state.skip_advance = !was_last;
}

void Staging::post_errand(DeviceJob& job, Store& store, const Report::Interval& cause) noexcept {
  JobState& state = job.state;
  state.guarded([&] {
    dispatcher_->post(state,
                      [this, &job, &store, step = cause.step, chunk = cause.chunk](Lock& lock) {
                        run_errand(job.state, store, {.step = step, .chunk = chunk}, lock);
                        --job.tasks;
                      });
    ++job.tasks;
  });
}

void Staging::run_errand(JobState& state, Store& store, Report::Interval errand, Lock& lock) {
  DiskUse disk_use;
  const auto work = [&] {
    const Annotation annotation(dispatcher_->annotator(), errand.step, state.report.name,
                                errand.chunk);
    errand.begin_seconds = now();
    if (errand.step != Step::drain) {
      disk_use.measure([&] { store.run_errand(); });
    } else {
      if (state.spec.options.check) state.spec.options.check();
      store.run_errand();
    }
    errand.end_seconds = now();
  };
  if (!state.failure) state.fail(unlocked(lock, std::nullopt, work));
  if (state.timed && !state.failure) state.guarded([&] { state.timeline.add_here(errand); });
  state.disk_use.add(disk_use);
}

}  // namespace planeflow::detail
