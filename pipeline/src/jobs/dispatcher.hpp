#pragma once

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "jobs/job_state.hpp"
#include "report/annotator.hpp"

namespace planeflow::detail {

/// Gives the tasks of a pipeline's jobs to threads.
///
/// One mutex guards the state of all jobs and both back ends. Callbacks take it, so it is never
/// held across a device call, a copy or the user's code.
///
/// The TBB pool only adds speed. Each job also has a thread that can do all of its tasks and that
/// polls the device: the one that waits for it, or the dispatcher's own for a submitted job. So a
/// job ends even if no worker is free and no callback comes.
class Dispatcher {
 public:
  static constexpr std::size_t most_submitted_jobs = 64;

  /// `threads` includes the one that waits.
  explicit Dispatcher(std::size_t threads);

  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  /// Null unless a profiler is attached.
  [[nodiscard]] Annotator* annotator() const { return annotator_.get(); }

  // These take the lock.

  /// Throws if called from inside one of this pipeline's tasks, where waiting could deadlock.
  void refuse_nested_call();
  /// Blocks while the queue of submitted jobs is full.
  void start(const std::shared_ptr<JobState>& job);
  /// Works on the job until it is done.
  void wait(JobState& job);
  void cancel(JobState& job);
  /// Waits for all jobs, and ends the threads.
  void shut_down();

  // These need it held.

  void post(JobState& job, Task task);
  /// For short tasks that keep a device busy: they go before the job's copies.
  void post_urgent(JobState& job, Task task);
  /// Says that nothing of the job is in flight, and that nothing more will start.
  void settle(JobState& job);
  /// Null once the job has settled.
  JobState* find(std::size_t id);

 private:
  void wake_for(JobState& job, bool in_pool);
  void close_when_idle(JobState& job);
  void close(JobState& job, Lock& lock);
  void execute(JobState& job, Lock& lock, const Task& task);
  void run_next(JobState& job, Lock& lock);
  void poll(JobState& job, Lock& lock);
  bool run_any(Lock& lock, bool is_service);
  void work_in_pool();
  void serve_submitted_jobs();

  BriefMutex mutex_;
  /// The job that has waited longest for a thread comes first.
  std::list<std::shared_ptr<JobState>> jobs_;
  std::size_t last_id_ = 0;
  std::size_t submitted_ = 0;
  std::condition_variable_any job_ended_;
  std::vector<std::thread::id> threads_in_tasks_;

  std::size_t workers_;
  /// Workers that are enqueued or at work, and those at work.
  std::size_t hired_ = 0;
  std::size_t working_ = 0;
  tbb::task_arena arena_;
  /// Isolated, so that no cancellation in the caller's own TBB work reaches it.
  tbb::task_group_context context_{tbb::task_group_context::isolated};
  tbb::task_group pool_{context_};

  std::thread service_;
  std::condition_variable_any service_wanted_;
  bool stopping_ = false;

  std::unique_ptr<Annotator> annotator_;
};

/// The current exception; one of the engine's own gets the chunk's number.
std::exception_ptr current_failure(std::optional<std::size_t> chunk);

/// Runs `work` without the lock, and returns what it threw.
template <class Work>
std::exception_ptr unlocked(Lock& lock, std::optional<std::size_t> chunk, const Work& work) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    work();
  } catch (...) {
    failure = current_failure(chunk);
  }
  lock.lock();
  return failure;
}

}  // namespace planeflow::detail
