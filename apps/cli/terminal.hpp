#pragma once

// The person at the terminal: what they see while a job runs, and their Ctrl-C.

#include <planeflow/pipeline.hpp>

namespace planeflow::cli {

/// From now on SIGINT and SIGTERM end the program with 128 plus their number, and a limit on file
/// size is an error rather than a signal.
void handle_signals();

/// From now on the first of those signals is only noted, so that the work so far can be recorded.
void defer_signals();

/// Waits for the job, with a progress bar if `shows` and standard error is a terminal. A noted
/// signal cancels it, and throws `Exit`.
Report watch(Job job, bool shows);

}  // namespace planeflow::cli
