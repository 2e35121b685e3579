#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "jobs/dispatcher.hpp"
#include "schedule/device_budget.hpp"
#include "schedule/flight.hpp"
#include "schedule/routing.hpp"
#include "schedule/sizing.hpp"
#include "schedule/third_lane.hpp"

namespace planeflow::detail {

/// What a job has on one device.
struct JobOnDevice {
  SharedBlock* block = nullptr;
  /// Where its constants are, once the chunk that carries them has begun to issue.
  std::byte* shared = nullptr;
  bool shared_has_landed = false;
  /// In a job that is `in_order`, each stage follows the one before, whose end this is.
  std::size_t stages_issued = 0;
  std::shared_ptr<Event> last_stage{};
  /// It uses the device's first so many lanes, and its next chunk takes the one whose turn it is.
  std::size_t lanes = 0;
  std::optional<std::size_t> turn{};
  /// Set while a further lane may join.
  std::optional<ThirdLane> third{};
  bool third_pays = false;
};

/// A job's chunks on the GPUs: it opens them, and retires them in order. The dispatcher's lock
/// guards it.
class DeviceJob {
 public:
  using DeviceList = std::vector<std::shared_ptr<Device>>;

  DeviceJob(JobState& job_state, Routing job_routing, std::size_t devices)
      : state(job_state),
        routing(std::move(job_routing)),
        on_devices(devices),
        in_order(state.has(Role::carry) || routing.total_bytes > 0) {}

  /// The next chunk, if the window has room for it; else null.
  Flight* open_chunk();
  /// The first chunk that has no lane yet, or null.
  Flight* unassigned() { return assigned < flights.size() ? &flights[assigned] : nullptr; }
  /// Ends the chunks that can end. Returns whether nothing is left of the job, in which case its
  /// blocks are free again. `devices` are the pipeline's.
  bool retire(Dispatcher& dispatcher, const DeviceList& devices) noexcept;

  [[nodiscard]] MemoryNeed need() const;
  /// Whether every operation that writes device memory is in a stream.
  [[nodiscard]] bool is_queued() const;

  JobState& state;
  const Routing routing;
  Sizes sizes;
  /// For each of the pipeline's devices.
  std::vector<JobOnDevice> on_devices;
  /// What each chunk's stream has to wait for; see `JobOptions::after`.
  std::vector<std::shared_ptr<Event>> after;

  /// In chunk order. The first `assigned` have a lane.
  std::deque<Flight> flights;
  std::size_t assigned = 0;
  bool has_unopened = true;
  /// Set when a stream of the caller's is to wait for it: its chunks then queue without a limit.
  bool is_hurried = false;
  /// Its tasks that belong to no chunk.
  std::size_t tasks = 0;

  /// With a carry or a total, chunks take the devices in turn, and a device's stages keep their
  /// order.
  const bool in_order;

 private:
  void save_shared(const DeviceList& devices) const;

  bool has_saved_shared_ = false;
};

}  // namespace planeflow::detail
