#pragma once

#include <cstddef>
#include <deque>
#include <list>

#include "jobs/dispatcher.hpp"
#include "schedule/device_job.hpp"
#include "schedule/ring.hpp"

namespace planeflow::detail {

/// The pinned slots of both directions: who gets them next, and the host's copies into and out of
/// them. The dispatcher's lock guards it. Whatever it cannot allocate fails the job that it was
/// for.
class Staging {
 public:
  /// Called, under the lock, when pinning a block has failed.
  using OnFailure = std::function<void(JobState&, const std::exception_ptr&, Lock&)>;

  Staging(Dispatcher& dispatcher, Device& device, std::size_t budget, std::size_t largest_slot,
          OnFailure on_failure);

  /// Both have the same sizes.
  [[nodiscard]] const Ring& ring() const { return upload_ring_; }
  [[nodiscard]] std::size_t pinned_bytes() const {
    return upload_ring_.pinned_bytes() + download_ring_.pinned_bytes();
  }
  /// Grows the rings to what these jobs can use.
  void grow(const std::list<DeviceJob*>& jobs) noexcept;
  /// Takes the chunks of failed jobs out of the queues.
  void drop_failed() noexcept;

  /// One chunk of each job queues for upload slots, so that jobs take turns.
  [[nodiscard]] bool has_queued_upload(const DeviceJob& job) const;
  [[nodiscard]] bool are_upload_slots_awaited() const { return !upload_queue_.empty(); }
  [[nodiscard]] bool are_slots_awaited() const {
    return !upload_queue_.empty() || !download_queue_.empty();
  }
  void queue_uploads(Flight& flight);
  /// Grants upload slots, and posts their fills.
  void grant_uploads() noexcept;

  /// Once the chunk has its lane.
  void queue_downloads(Flight& flight);
  void grant_downloads() noexcept;
  /// For a slot whose download has succeeded.
  void drain(Flight& flight, Piece& piece) noexcept;

 private:
  void grow(Ring& ring, const std::list<DeviceJob*>& jobs, std::size_t Sizes::* room) noexcept;
  void add_block(Ring& ring, DeviceJob& job, Lock& lock);
  /// Posts tasks that each fill or drain a part of the piece.
  void post_parts(Flight& flight, Piece& piece, Report::Step step) noexcept;
  void copy_part(Flight& flight, Piece& piece, Report::Interval part, std::size_t offset,
                 Lock& lock);
  /// `cause` is the copy after which the store has asked for it.
  void post_errand(DeviceJob& job, Store& store, const Report::Interval& cause) noexcept;
  void run_errand(JobState& state, Store& store, Report::Interval errand, Lock& lock);

  Dispatcher* dispatcher_;
  Device* device_;
  OnFailure on_failure_;
  Ring upload_ring_;
  Ring download_ring_;
  /// Chunks that still need slots, in the order in which they get them.
  std::deque<Flight*> upload_queue_;
  std::deque<Flight*> download_queue_;
};

}  // namespace planeflow::detail
