#pragma once

// Where a chain's job runs. Starting CUDA takes longer than many a whole job on the host.

#include <string>

#include <planeflow/pipeline.hpp>

#include "plan/job_plan.hpp"

namespace planeflow::detail {

struct BackendChoice {
  Backend backend = Backend::host;
  /// For `JobSpec::choice`. Empty if there was no start of CUDA to weigh.
  std::string why{};
};

/// Starts CUDA if the job is to run there. Throws if the chain can run nowhere. The plan need not
/// have been fitted.
BackendChoice choose_backend(Pipeline& pipeline, const JobPlan& job, bool reads_flac);

}  // namespace planeflow::detail
