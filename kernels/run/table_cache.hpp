#pragma once

// What stands in for a lane where a plan runs on the caller's stream.

#include <cstddef>
#include <memory>

#include <planeflow/stream_plan.hpp>

#include "plan/job_plan.hpp"

namespace planeflow::detail {

std::shared_ptr<TableCache> make_table_cache();

/// Returns the version of the current GPU's tables, which changes when some are dropped. If that is
/// `complete_version` already, none of the job's are missing.
std::size_t enqueue_with(TableCache* cache, const JobPlan& job, const StreamCall& call,
                         std::size_t complete_version);

}  // namespace planeflow::detail
