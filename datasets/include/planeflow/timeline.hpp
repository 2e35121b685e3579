#pragma once

// The long planes of a timeline, in memory. `run`, in datasets.hpp, writes them to files.

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <planeflow/datasets.hpp>

namespace planeflow::datasets {

class TimelineColumns;

/// A chain, made ready for `Signals` that were opened with `time_from_name` or `join`. It is cheap
/// to copy, and any number of threads may use one.
class TimelinePlan {
 public:
  struct Result {
    /// Of the job that made the most columns.
    Report report;
    std::vector<std::string> warnings;
  };

  /// Gives a plane for each of `channels`, which are numbers of the signals, or for all if that is
  /// empty. `dtype` is float32, float16 or uint8; complex values are pairs of them. Throws an
  /// `Error` if the chain needs a whole signal or plane.
  TimelinePlan(const Chain& chain, const Signals& signals, DType dtype = dtype_of<float>,
               std::vector<std::size_t> channels = {});

  /// The number of planes, and the shape of each.
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] Shape shape() const;
  /// The columns count seconds from the first sample, so the first one may lie before 0.
  [[nodiscard]] Axes axes() const;
  /// Each column's date and time, in UTC. For a mean, that is its start.
  [[nodiscard]] std::vector<std::chrono::sys_time<std::chrono::nanoseconds>> times() const;
  /// For each column, the seconds for which there are samples.
  [[nodiscard]] std::vector<double> effort() const;

  /// Fills `planes` with all of them, in the host's memory. A gap is NaN, or 0 in uint8. `progress`
  /// is as that of `RunOptions`.
  Result generate(Pipeline& pipeline, std::span<std::byte> planes,
                  const std::function<bool(double)>& progress = {}) const;

 private:
  std::shared_ptr<const TimelineColumns> columns_;
};

}  // namespace planeflow::datasets
