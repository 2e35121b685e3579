#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/detail/cxx20.hpp>

/// What `cudaStream_t` points to. Declared here so that no CUDA header is needed.
struct CUstream_st;

namespace planeflow {

/// What a stage needs from the planner, and what the job is called.
struct JobOptions {
  /// Appears in the report, in traces and in Nsight Systems.
  std::string name = "job";
  /// No chunk holds more items than this.
  std::optional<std::size_t> max_items{};
  /// Every chunk holds a multiple of so many items, but for the last and those before a break.
  std::size_t multiple_of = 1;
  /// Device memory to set aside for `scratch`, so that chunks and scratch fit the budget together.
  std::size_t scratch_bytes_per_item = 0;
  /// Keep every step of every chunk in `Report::trace`.
  bool trace = false;

  /// Scratch that every chunk needs, whatever its size.
  std::size_t scratch_bytes_per_chunk = 0;
  /// A `cudaStream_t`. The job reads nothing before the work that is queued there when the job
  /// starts has ended. Null is the default stream.
  CUstream_st* after = nullptr;
  /// Items, in ascending order, at which a new chunk starts.
  std::vector<std::size_t> breaks{};
  /// Breaks at which the job also waits until all earlier chunks have been drained.
  std::vector<std::size_t> barriers{};
  /// Called before each write to a sink or a staged output, from many threads at once, and once
  /// more after the last chunk. It throws to stop the job, say because a kernel has set a flag.
  std::function<void()> check{};
  /// False saves the CUDA events between steps, and leaves their times out of the report. A short
  /// job does that anyway; see `Config::profile`.
  bool time_steps = true;
  /// False runs the job on non-blocking streams: it waits only for `after`, if that is not null,
  /// and the default stream does not wait for it. The stage must then enqueue all on
  /// `chunk.stream`.
  bool follows_default_stream = true;
};

}  // namespace planeflow
