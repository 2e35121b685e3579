#pragma once

#include <functional>

#include <planeflow/config.hpp>
#include <planeflow/pipeline.hpp>

namespace planeflow {

/// One measurement that `tune` made.
struct Trial {
  Config config;
  /// The median of the job's warm runs.
  double seconds = 0;
  /// Whether this is one of the closing measurements, which set the best config against the given
  /// one in alternating runs.
  bool confirms = false;
};

/// The fastest config for `job`: `config` with another chunk size, stream count, thread count or
/// transfer mode or with less staging, or `config` itself unless a repeated measurement shows a
/// gain beyond the noise. It measures on a GPU if `config` allows one, however short the job.
///
/// `job` is called many times, on pipelines that `tune` makes. Its effects repeat too: an `inout`
/// changes each time, and `consume` sees each item each time. It is called at least once, and no
/// further run starts that would be expected to end after `time_limit`. `observer` sees each trial.
Config tune(const Config& config, const std::function<void(Pipeline&)>& job,
            Seconds time_limit = Seconds(8),
            const std::function<void(const Trial&)>& observer = {});

}  // namespace planeflow
