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
  double best_download_rate = 0;
  /// While the host got the input.
  DiskUse disk{};
};

/// Sets the bottleneck, its cause and the advice of a report whose times are complete.
void diagnose(Report& report, const IdleTime& idle, const Circumstances& circumstances);

}  // namespace planeflow::detail
