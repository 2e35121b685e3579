#pragma once

// The caller's signals and planes as bindings whose items are those of a job plan.

#include <planeflow/any_binding.hpp>

#include "plan/job_plan.hpp"

namespace planeflow::detail {

/// `signals` has an item for each signal of the plan.
AnyBinding spans_of(const AnyBinding& signals, const JobPlan& job);
/// `planes` has an item for each plane. Each of its elements holds so many values.
AnyBinding outputs_of(const AnyBinding& planes, const JobPlan& job, std::size_t values_per_element);

}  // namespace planeflow::detail
