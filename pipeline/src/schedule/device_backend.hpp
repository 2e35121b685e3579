#pragma once

#include <cstddef>
#include <deque>
#include <exception>
#include <list>
#include <memory>
#include <vector>

#include <planeflow/config.hpp>

#include "jobs/dispatcher.hpp"
#include "schedule/device_budget.hpp"
#include "schedule/device_job.hpp"
#include "schedule/geometry.hpp"
#include "schedule/lane.hpp"
#include "schedule/pins.hpp"
#include "schedule/staging.hpp"

namespace planeflow::detail {

/// Decides which job runs on the GPUs next, and on which lane each chunk goes. A job is routed
/// (`Routing`), planned, and admitted when its memory fits (`DeviceBudget`). Each chunk is then
///
///   opened                                     DeviceJob, Flight
///   given upload slots, and filled             Staging
///   given a lane                               here
///   uploaded, launched and downloaded          Lane, Issuer
///   drained                                    Staging
///   retired                                    DeviceJob
///
/// No step waits for another: `advance` starts whatever has become possible.
class DeviceBackend {
 public:
  DeviceBackend(Dispatcher& dispatcher, const Config& config,
                const std::vector<std::shared_ptr<Device>>& devices, const Geometry& geometry);

  // These are called without the lock.

  /// Plans the job and gives it its `Execution`.
  void prepare(JobState& state);
  /// The memory that each lane could have now.
  std::size_t lane_capacity();

  [[nodiscard]] const std::vector<std::shared_ptr<Device>>& devices() const { return devices_; }
  [[nodiscard]] std::size_t lane_count() const { return lanes_.size(); }

 private:
  class Entry;

  std::unique_ptr<Entry> route_and_plan(JobState& state, std::size_t smallest_total);
  void mark_earlier_work(DeviceJob& job);
  void plan_within_memory(DeviceJob& job);
  void choose_lanes(DeviceJob& job) const;

  void advance() noexcept;
  bool retire(DeviceJob& job);
  /// Returns whether a job that it has admitted needs slots.
  bool admit();
  void free_leftovers(DeviceJob& waiting);
  bool open_chunk(DeviceJob& job);
  void forgo_lanes_without_memory(DeviceJob& job);
  void add_third_lanes(DeviceJob& job);
  bool assign_next();
  Lane* free_lane(const DeviceJob& job, const Flight& flight);

  Dispatcher* dispatcher_;
  Config config_;
  Geometry geometry_;
  /// On each device.
  std::size_t lanes_each_;
  std::vector<std::shared_ptr<Device>> devices_;
  std::deque<DeviceBudget> budgets_;
  Pins pins_;
  Staging staging_;
  /// Set for good once a context is broken.
  std::exception_ptr lost_;
  std::deque<Lane> lanes_;

  /// Jobs that wait for memory, oldest first.
  std::list<DeviceJob*> waiting_;
  bool freeing_leftovers_ = false;
  /// The lane memory of the last job that was admitted.
  std::size_t last_lane_bytes_ = 0;
  /// The job that has waited longest for a lane comes first.
  std::list<DeviceJob*> active_;
  bool needs_advance_ = false;
};

}  // namespace planeflow::detail
