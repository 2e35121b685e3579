#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "jobs/dispatcher.hpp"
#include "schedule/device_budget.hpp"
#include "schedule/issuer.hpp"
#include "schedule/staging.hpp"

namespace planeflow::detail {

/// A queue of chunks for one stream. It issues each operation as soon as that can go, and finds out
/// which have ended. A callback is only a hint that it is worth looking: it may come after work
/// that failed, or never. What counts is the event. The dispatcher's lock guards the lane.
class Lane {
 public:
  /// Of the chunks that are queued here or on the device.
  struct Load {
    std::size_t weight = 0;
    std::size_t chunks = 0;

    auto operator<=>(const Load&) const = default;
  };

  /// The first failure that has broken a context goes into `lost`.
  Lane(Dispatcher& dispatcher, Staging& staging, Device& device, DeviceBudget& budget,
       const LanePlace& place, std::exception_ptr& lost);

  [[nodiscard]] const LanePlace& place() const { return place_; }
  [[nodiscard]] Load load() const { return load_; }
  [[nodiscard]] bool is_device_busy() const { return !unfinished_.empty(); }
  /// The end of the job's last operation here that is not known to have ended; or null.
  [[nodiscard]] std::shared_ptr<Event> last_event_of(const DeviceJob& job) const;

  void take(Flight& flight);
  /// Takes out the chunks of failed jobs that have not begun, even from behind a stage that runs.
  void drop_failed() noexcept;
  /// Posts a task if the first chunk can go on.
  void post_issue() noexcept;
  /// Returns whether anything has ended.
  bool collect(Lock& lock);

  /// Waits until the stream touches no memory any more, and then fails the job.
  void recover(JobState& state, std::optional<std::size_t> chunk, const std::exception_ptr& failure,
               Lock& lock);
  /// Without the lock, while no job runs.
  void free_memory() { issuer_.arena().clear(); }

 private:
  void issue(Lock& lock);
  std::exception_ptr issue_one(Operation operation, Lock& lock);
  void leave_queue(Flight& flight);
  void see_off(const Flight& flight);
  void ask_for_callback(const Operation& operation);
  void post_collect(JobState& state) noexcept;
  void land(const Operation& operation);

  Dispatcher* dispatcher_;
  Staging* staging_;
  DeviceBudget* budget_;
  std::exception_ptr* lost_;
  LanePlace place_;

  /// Chunks that are not yet fully issued. The first has the lane's buffers.
  std::deque<Flight*> queue_;
  bool issuing_ = false;
  Load load_;
  /// Counts callbacks, so that one that comes at an awkward moment is not missed.
  std::size_t callbacks_ = 0;
  bool collecting_ = false;

  /// Last but one, so that its stream has had its last callback before the rest goes.
  Issuer issuer_;
  /// Operations in the stream that have an event, and whose end has not been seen.
  std::list<Operation> unfinished_;
};

}  // namespace planeflow::detail
