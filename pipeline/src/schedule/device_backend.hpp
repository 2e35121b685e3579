#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <vector>

#include <planeflow/config.hpp>

#include "jobs/dispatcher.hpp"
#include "jobs/resident.hpp"
#include "schedule/flight.hpp"
#include "staging/pins.hpp"
#include "staging/ring.hpp"

namespace planeflow::detail {

/// Sizes that measurements chose, and that no config sets.
struct Geometry {
  std::size_t largest_slot = 16 * MiB;
  /// Page faults bound a job into fresh memory, so its slots queue for the drain. A short queue is
  /// still cached when its turn comes. It holds this much for each thread, and eight slots or more.
  std::size_t fresh_queue = 4 * MiB;
  std::size_t fresh_slot = 8 * MiB;
  /// Of an automatic chunk.
  std::size_t smallest_chunk = 2 * MiB;
  /// Half of this if one direction is staged, and a quarter if both are: their slots then stay
  /// cached.
  std::size_t largest_chunk = 64 * MiB;
  /// A job of one chunk up to this size is solo. Under `run` it crosses in pieces of at least
  /// `solo_piece`.
  std::size_t largest_solo_job = 4 * MiB;
  std::size_t solo_piece = 128 * KiB;

  /// A lane takes chunks while their weight is below this: two large ones, or eight small ones,
  /// which keep it busy for as long as a callback takes.
  std::size_t lane_depth = 8;
};

/// Takes chunks through the devices. A job is prepared (prepare.cpp) and admitted when its memory
/// fits (admit.cpp). Each of its chunks is then
///
///   opened, given upload slots and filled     fill.cpp
///   given a lane and download slots           assign.cpp
///   uploaded, launched and downloaded         issue.cpp
///   seen to have landed                       collect.cpp
///   drained and retired                       drain.cpp
///
/// No step waits for another: `advance` starts whatever has become possible.
class DeviceBackend {
 public:
  DeviceBackend(Dispatcher& dispatcher, const Config& config, std::size_t threads,
                const std::vector<std::shared_ptr<Device>>& devices, const Geometry& geometry);
  DeviceBackend(const DeviceBackend&) = delete;
  DeviceBackend& operator=(const DeviceBackend&) = delete;
  ~DeviceBackend();

  /// Plans the job and gives it its `Execution`. Without the lock.
  void prepare(JobState& state);

  [[nodiscard]] std::size_t lane_count() const { return lanes_.size(); }
  /// The memory that each lane could have now.
  std::size_t lane_capacity();
  Device& device() { return *devices_.front().device; }
  [[nodiscard]] std::size_t device_count() const { return devices_.size(); }

 private:
  friend struct DeviceJob;

  struct ResidentUse {
    std::weak_ptr<ResidentData> data;
    std::size_t bytes;
  };

  struct DeviceState {
    std::shared_ptr<Device> device;
    std::shared_ptr<DeviceMemory> memory;
    std::list<Holding> holdings{};
  };

  void advance();
  Lane& lane(std::size_t device, std::size_t index) {
    return lanes_[device * config_.streams + index];
  }

  // prepare.cpp
  void route_and_plan(JobState& state);
  Port choose_route(DeviceJob& job, std::size_t binding);
  void plan_within_memory(DeviceJob& job);
  void size_staging(DeviceJob& job);

  // admit.cpp
  void admit();
  std::size_t resident_bytes();
  bool fits(const DeviceJob& job);
  void reserve(DeviceJob& job);
  void trim(DeviceJob& waiting);
  void grow(Ring& ring, std::size_t DeviceJob::* wanted);

  // fill.cpp
  bool open_chunk(DeviceJob& job);
  void grant_upload_slots();
  void post_fill(Flight& flight, Piece& piece);

  // assign.cpp
  bool assign_next();
  Lane* free_lane(DeviceJob& job, const Flight& flight);
  void grant_download_slots();

  // issue.cpp
  void post_issue(Lane& lane);
  void issue(Lane& lane, Lock& lock);
  void place_buffers(Flight& flight);
  void launch(Flight& flight);
  Marker enqueue_next(Flight& flight, bool slots_are_awaited);

  // collect.cpp
  void on_callback(Lane& lane, std::size_t job_id);
  void post_collect(Lane& lane, JobState& state);
  /// Returns whether anything has landed.
  bool collect(Lane& lane, Lock& lock);
  void land(Marker& marker);
  void recover(JobState& state, Lane& lane, std::optional<std::size_t> chunk,
               const std::exception_ptr& failure, Lock& lock);

  // drain.cpp
  void post_drain(Flight& flight, Piece& piece);
  bool retire(DeviceJob& job);

  /// Posts tasks that each call `copy(offset, bytes)` on a part of the piece. A drain's last
  /// releases the slot.
  void post_parts(Flight& flight, Piece& piece, Report::Step step,
                  const std::function<void(std::size_t, std::size_t)>& copy);

  Dispatcher* dispatcher_;
  Config config_;
  std::size_t threads_;
  Geometry geometry_;
  std::vector<DeviceState> devices_;
  Pins pins_;
  Ring upload_ring_;
  Ring download_ring_;
  std::deque<Lane> lanes_;

  /// Jobs that wait for memory, oldest first.
  std::list<DeviceJob*> waiting_;
  bool trimming_ = false;
  /// The lane memory of the last job that was admitted or trimmed for.
  std::size_t last_lane_bytes_ = 0;
  std::vector<ResidentUse> residents_;
  /// The job that has waited longest for a lane comes first.
  std::list<DeviceJob*> active_;
  /// Chunks that still need slots, in the order in which they get them.
  std::deque<Flight*> upload_queue_;
  std::deque<Flight*> download_queue_;
  /// Set for good once a context is broken.
  std::exception_ptr lost_;
};

}  // namespace planeflow::detail
