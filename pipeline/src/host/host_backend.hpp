#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <vector>

#include <planeflow/config.hpp>

#include "jobs/dispatcher.hpp"
#include "jobs/lane_memory.hpp"

namespace planeflow::detail {

/// Runs stages on the CPU. There is a lane for each thread, and a chunk is one task.
class HostBackend {
 public:
  HostBackend(Dispatcher& dispatcher, const Config& config, std::size_t threads);

  /// Plans the job and gives it its `Execution`. Without the lock. `device` is null unless the
  /// process uses a GPU, on which a binding may then lie.
  void prepare(JobState& job, Device* device);

 private:
  class HostJob;

  /// Gives free lanes to the jobs in turn.
  void advance();

  Dispatcher* dispatcher_;
  std::optional<std::size_t> chunk_size_;
  std::deque<LaneMemory> lanes_;
  std::vector<bool> lane_busy_;
  /// The job that has waited longest for a lane comes first.
  std::list<HostJob*> jobs_;
};

}  // namespace planeflow::detail
