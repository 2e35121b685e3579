#pragma once

#include <planeflow/report.hpp>

#include "base/disk_use.hpp"
#include "report/timeline.hpp"

namespace planeflow::detail {

/// What the advice needs to know beyond the report.
struct Circumstances {
  bool fresh_output = false;
  /// By a function or from a file, rather than by a copy.
  bool input_is_produced = false;
  bool output_is_consumed = false;
  /// See `Timeline`.
  PerStep<double> best_rate{};
  /// While the host got the input.
  DiskUse disk{};

  /// What the config does not leave to `auto`.
  bool streams_are_set = false;
  bool chunk_size_is_set = false;
  bool threads_are_set = false;
  /// By `chunk_size` or by `max_items`.
  bool chunks_are_limited = false;
  /// The most, if a larger `chunk_size` would give a kernel of the caller's more. Else 0.
  std::size_t items_per_chunk = 0;
  /// Of one chunk's partial results.
  std::size_t partial_bytes = 0;
};

/// Sets the bottleneck, its cause and the advice of a report whose times are complete.
void diagnose(Report& report, const IdleTime& idle, const Circumstances& circumstances);

}  // namespace planeflow::detail
