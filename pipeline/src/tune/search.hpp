#pragma once

// The tuner's search, apart from pipelines and clocks, so that tests can give it any landscape.

#include <functional>
#include <optional>

#include <planeflow/report.hpp>
#include <planeflow/tune.hpp>

namespace planeflow::detail {

/// What the search measures with.
struct Bench {
  struct Run {
    double seconds = 0;
    /// Of the largest job that the run made.
    Report report;
  };
  /// Runs the job once more on one pipeline, which lives as long as this does.
  using Runner = std::function<Run()>;

  std::function<Runner(const Config&)> open;
  std::function<double()> clock;
};

Config search(const Config& base, const Bench& bench, double seconds,
              const std::function<void(const Trial&)>& observer);

/// The chunk size at which a chunk's kernel lasts as long as its transfers, from reports at two
/// sizes. Empty if one of the two is the longer at every size.
std::optional<std::size_t> balanced_chunk_size(const Report& a, const Report& b);

}  // namespace planeflow::detail
