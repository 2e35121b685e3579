#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "jobs/resident.hpp"
#include "schedule/device_memory.hpp"

namespace planeflow::detail {

/// Device memory for one job's constants and carries. Later jobs reuse it.
struct SharedBlock {
  /// These two belong to the job that uses it.
  Owned memory{};
  std::size_t allocated = 0;
  std::size_t reserved = 0;
  bool in_use = false;
};

/// What a job needs on each of its devices.
struct MemoryNeed {
  std::size_t lanes = 0;
  /// The lanes that it uses at once.
  std::size_t busy_lanes = 0;
  std::size_t lane_bytes = 0;
  std::size_t shared_bytes = 0;
  /// Set if the shared bytes become a resident's.
  std::weak_ptr<ResidentData> resident{};
};

/// Decides whether a job's memory fits on one device, beside what lanes, other jobs and residents
/// have reserved there. Memory is allocated only when a chunk first needs it. The dispatcher's lock
/// guards all but `memory()`.
class DeviceBudget {
 public:
  DeviceBudget(std::shared_ptr<Device> device, std::optional<std::size_t> budget, std::size_t lanes)
      : memory_(std::make_shared<DeviceMemory>(std::move(device), budget)), lanes_(lanes) {}

  [[nodiscard]] DeviceMemory& memory() const { return *memory_; }
  std::size_t resident_bytes();

  /// Whether the job would allocate nothing.
  bool has_ready(const MemoryNeed& need);
  bool fits(const MemoryNeed& need);
  /// Returns the job's block, if it needs one. It is the job's until `in_use` is cleared.
  SharedBlock* reserve(const MemoryNeed& need);
  /// Reserves as much for one more lane as the first ones may use, if that fits.
  bool reserve_lane(std::size_t lane, std::size_t lane_bytes);
  /// Says what a lane has now. Scratch that was not declared makes that more than was reserved.
  void note_lane(std::size_t lane, std::size_t allocated);

  /// Whether earlier jobs have left anything, and so much that it could starve undeclared scratch.
  [[nodiscard]] bool has_leftovers() const;
  bool is_crowded();
  /// While no job runs: forgets all reservations. The caller frees the lanes' memory, and the
  /// blocks that this returns.
  std::list<SharedBlock> clear();

 private:
  struct LaneBytes {
    std::size_t reserved = 0;
    std::size_t allocated = 0;
  };
  struct ResidentBytes {
    std::weak_ptr<ResidentData> data;
    std::size_t bytes = 0;
  };

  /// The free block that needs the least growth, or null.
  SharedBlock* best_block(const MemoryNeed& need);

  std::shared_ptr<DeviceMemory> memory_;
  std::vector<LaneBytes> lanes_;
  std::list<SharedBlock> blocks_;
  std::vector<ResidentBytes> residents_;
};

}  // namespace planeflow::detail
