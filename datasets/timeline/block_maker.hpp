#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "notices.hpp"
#include "timeline/columns.hpp"

namespace planeflow::datasets {

class BlockBatch;

/// Makes some blocks of a timeline's columns. It plans a batch of them at a time, so that its
/// memory does not grow with the timeline. What it is given must outlive it.
class BlockMaker {
 public:
  /// Gets a finished block, from any thread: each channel's rows, which are as wide as the block.
  /// The values are empty if all its columns are gaps.
  using Deliver = std::function<void(Interval columns, std::span<const std::byte> values)>;

  /// The blocks ascend.
  BlockMaker(const TimelineColumns& columns, Pipeline& pipeline, std::vector<Interval> blocks,
             Deliver deliver, bool traces = false);
  BlockMaker(const BlockMaker&) = delete;
  BlockMaker& operator=(const BlockMaker&) = delete;
  /// Cancels the work, and waits for it.
  ~BlockMaker();

  /// Lets the work run until then. Returns the finished share, or nothing once all is done.
  std::optional<double> work_until(std::chrono::steady_clock::time_point deadline);

  /// These are as those of `PlaneMaker`.
  Report report;
  std::vector<Notice> warnings;
  std::string fault_of_all_planes;
  bool has_sound_job = false;

 private:
  /// Starts the next job, or delivers a block that needs none. Returns false at the end.
  bool go_on();
  void start_job(bool of_shared_columns);
  void finish_job();

  const TimelineColumns* columns_;
  Pipeline* pipeline_;
  std::vector<Interval> blocks_;
  Deliver deliver_;
  bool traces_;

  /// The blocks before the present batch.
  std::size_t done_ = 0;
  bool has_begun_ = false;
  std::unique_ptr<BlockBatch> batch_;
  /// Of the present job.
  bool makes_shared_columns_ = false;
  std::vector<Warning> job_warnings_;
  std::unique_ptr<Sink> sink_;
  std::optional<Job> job_;
};

}  // namespace planeflow::datasets
