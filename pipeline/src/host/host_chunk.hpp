#pragma once

#include <cstddef>
#include <vector>

#include "jobs/job_state.hpp"
#include "jobs/lane_memory.hpp"
#include "report/annotator.hpp"

namespace planeflow::detail {

/// One chunk on the host, from its inputs through the stage to its outputs. It runs on one thread,
/// without the lock. Memory that is packed already is used where it lies.
class HostChunkRun {
 public:
  HostChunkRun(const JobState& job, const ChunkRange& range, LaneMemory& memory,
               Annotator* annotator)
      : job_(&job), range_(range), memory_(&memory), annotator_(annotator) {}

  void run(std::size_t lane, std::size_t lanes);

  /// Under the lock, afterwards: adds its steps and its bindings' modes to the job's report.
  void report_to(JobState& job) const;

 private:
  template <class Work>
  void timed(Report::Step step, std::size_t bytes, const Work& work);
  /// The address of the binding's first own element, with an input's data in place.
  std::byte* gather(std::size_t binding);
  /// The same for columns, with all that the stage gets.
  RawItems gather_columns(std::size_t binding);
  void drain(std::size_t binding, const RawItems& items);

  const JobState* job_;
  ChunkRange range_;
  LaneMemory* memory_;
  Annotator* annotator_;
  std::vector<Report::Interval> intervals_;
  /// When the step at hand began.
  double began_ = 0;
  DiskUse disk_use_;
  /// The bindings that could not be used in place.
  std::vector<std::size_t> copied_;
};

}  // namespace planeflow::detail
