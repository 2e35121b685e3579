#pragma once

#include <cstddef>
#include <functional>

namespace planeflow::detail {

/// False in a child that was forked after planeflow had used TBB, whose workers are gone there and
/// may have left a lock held.
bool is_tbb_usable();

/// The most threads that TBB gives, the calling one included. Asking it for more makes it print a
/// warning.
std::size_t tbb_threads();

/// Calls the user's code, on this thread, cut off from the TBB work around it. A `parallel_for`
/// inside then runs even if the caller's task group is cancelled, and while it waits it takes up
/// none of the caller's tasks, nor planeflow's.
void isolate(const std::function<void()>& user_code);

}  // namespace planeflow::detail
