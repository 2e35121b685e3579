#pragma once

// What a run does in the same way, whether its output is a Zarr store or not.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planes.hpp"

namespace planeflow::datasets {

/// The settings of this rank's pipeline. Every rank calls it.
Config config_of_run(const Outputs& outputs, const RunOptions& options, Ranks& ranks);

/// Every rank runs `plan`. Throws on all if they do not get the same planes for the same output.
void plan_on_all_ranks(Ranks& ranks, const Outputs& outputs,
                       const std::function<const Planes&()>& plan);

/// The strings of all ranks, rank by rank.
std::vector<std::string> gather_lists(Ranks& ranks, const std::vector<std::string>& own);

/// Throws if the caller cancels the run.
void tell_progress(const RunOptions& options, double share);

/// Gives the caller and the summary those warnings that they do not have yet.
void tell_warnings(const RunOptions& options, const std::vector<Notice>& notices, Summary& summary);
/// The same on the first rank, with the warnings of each. Every rank calls it.
void tell_warnings_of_ranks(Ranks& ranks, const RunOptions& options, const std::vector<Notice>& own,
                            Summary& summary);

/// Lets a rank's work run until a deadline. Gives the finished share, or nothing once all is done.
using WorkUntil = std::function<std::optional<double>(std::chrono::steady_clock::time_point)>;

/// Returns when the work of all ranks has ended, and throws soon after one has failed.
void watch_ranks(Ranks& ranks, const RunOptions& options, const WorkUntil& work_until);

/// Sets the members that follow from the planes and the ranks.
void summarize(const Planes& planes, const Ranks& ranks, Summary& summary);

}  // namespace planeflow::datasets
