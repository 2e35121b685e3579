#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include <planeflow/report.hpp>

namespace planeflow::detail {

/// The lanes that a job has on each device under `streams = "auto"`, before a third joins.
constexpr std::size_t usual_lanes = 2;

/// What a timed chunk has spent on its lane.
struct LaneTime {
  /// In its uploads, its stage and its downloads.
  std::array<double, 3> seconds{};
  double end = 0;

  void add(const Report::Interval& interval);
};

/// Finds out whether a third lane pays for a job on one device. Two lanes finish two chunks in the
/// time of all three steps, so it does if no step takes about half of that time. Without staging it
/// also does for an upload and a download that take about as long.
class ThirdLane {
 public:
  /// Takes a chunk that has ended, and returns whether it pays by what is known now. Unless the job
  /// `is_direct`, the host may set the pace, and then no lane helps.
  bool pays_after(const LaneTime& chunk, std::size_t bytes, bool is_direct);

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  /// A step's time includes its wait for the other lane's, so the least for a byte counts.
  std::array<double, 3> quickest_{never, never, never};
  /// When the last two chunks ended, the earlier first.
  std::array<double, usual_lanes> ends_{-never, -never};
};

}  // namespace planeflow::detail
