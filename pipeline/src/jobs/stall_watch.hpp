#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "jobs/job_state.hpp"

namespace planeflow::detail {

/// A task that a thread is at. They form a list through the threads' stacks.
struct RunningTask {
  JobState* job = nullptr;
  pthread_t thread{};
  pid_t thread_id = 0;
  double began = 0;
  /// False for the function of `produce_until`, which holds nothing that another job needs.
  bool holds_up_others = true;
  RunningTask* next = nullptr;
};

/// Finds the one deadlock that no rule of the scheduler can prevent: a stage waits for a helper
/// thread, which waits for a job of the same pipeline, which waits for the stage's lane.
///
/// Nothing tells who a thread waits for, so it goes by the signs. All tasks have slept on a lock or
/// a condition for seconds, and the waiting thread was started while one of them ran. An older
/// thread, which may be a pool's, gets much longer, and only stages count against it: `produce` and
/// `consume` have good reasons to sleep.
class StallWatch {
 public:
  /// Called again and again, under the lock, by a thread whose job cannot go on by itself. Nothing
  /// has happened in the pipeline since `quiet_since`. Returns the job that holds it up for good.
  JobState* find_culprit(const RunningTask* tasks, double quiet_since);

 private:
  double last_look_ = 0;
  double asleep_since_ = 0;
  double cpu_seconds_ = 0;
};

}  // namespace planeflow::detail
