#pragma once

// Steps that all ranks take at the same point, so that they go on together or fail together.

#include <functional>
#include <string>
#include <vector>

#include <planeflow/ranks.hpp>

namespace planeflow::datasets {

/// Every rank runs `step`, and gets what it returned on each. If it throws on any rank, this throws
/// on all: the exception itself where it arose, and elsewhere an `Error` that names that rank.
std::vector<std::string> gather_results(Ranks& ranks, const std::function<std::string()>& step);

/// The same for a step without a result.
void on_all_ranks(Ranks& ranks, const std::function<void()>& step);

/// The same for a step that only rank 0 runs. All ranks get its result.
std::string on_first_rank(Ranks& ranks, const std::function<std::string()>& step);

}  // namespace planeflow::datasets
