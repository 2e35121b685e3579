#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <thread>

#include "jobs/job_state.hpp"
#include "jobs/stall_watch.hpp"
#include "jobs/worker_pool.hpp"
#include "report/annotator.hpp"

namespace planeflow::detail {

/// Gives the tasks of a pipeline's jobs to threads.
///
/// One mutex guards the state of all jobs and both back ends. Callbacks take it, so it is never
/// held across a device call, a copy or the user's code.
///
/// The pool only adds speed. Each job also has a thread that can do all of its tasks and that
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

  /// A forked child has none of the threads, and the lock may be held for good.
  [[nodiscard]] bool is_in_forked_child() const;
  void refuse_forked_child() const;

  // These take the lock.

  /// Throws if called from inside one of this pipeline's tasks, where waiting could deadlock.
  void refuse_nested_call();
  /// For a destructor that must not wait. If called from inside a task, fails that task's job
  /// with this cause, and returns true.
  bool fail_calling_job(const char* cause) noexcept;

  /// Blocks while the queue of submitted jobs is full.
  void start(const std::shared_ptr<JobState>& job);
  /// Works on the job until it is done, or until `enough`, which is asked under the lock, says so.
  void wait(JobState& job, const std::function<bool()>& enough = {});
  /// Only looks on. Returns whether the job is done.
  bool wait_for(JobState& job, std::chrono::duration<double> time);
  /// The wait of a `Job`'s destructor.
  void abandon(JobState& job) noexcept;
  void cancel(JobState& job);
  /// Waits for all jobs, and ends the threads.
  void shut_down();

  // These need it held. Posting either succeeds or changes nothing.

  void post(JobState& job, Task task);
  /// For short tasks that keep a device busy: they go before the job's copies.
  void post_urgent(JobState& job, Task task);
  /// Says that nothing of the job is in flight, and that nothing more will start.
  void settle(JobState& job) noexcept;
  /// Null unless the job is running.
  JobState* find(std::size_t id);

 private:
  void advance(JobState& job) noexcept;
  void wake_for(JobState& job, bool in_pool) noexcept;
  template <class Work>
  void execute(JobState& job, const Work& work, bool holds_up_others = true);
  void run_next(JobState& job, Lock& lock);
  void close(JobState& job, Lock& lock);
  void poll(JobState& job, Lock& lock);
  /// Returns the job that stalled this one, if that is how it ended.
  std::shared_ptr<JobState> work_on(JobState& job, Lock& lock, const std::function<bool()>& enough);
  [[nodiscard]] JobState* calling_job() const;
  template <class Wanted>
  bool run_any(Lock& lock, const Wanted& is_wanted);
  /// The last worker polls for what it has just issued of a `produce_until`, whose items should
  /// come back soon. Returns whether it has.
  bool watch_live_job(Lock& lock);

  // What the threads do.
  void work_in_pool();
  void serve_submitted_jobs();
  void feed(JobState& job);

  const unsigned forks_;
  BriefMutex mutex_;
  /// The job that has waited longest for a thread comes first.
  std::list<std::shared_ptr<JobState>> jobs_;
  /// False once a search of all jobs has found none, so that an idle thread need not search again.
  bool may_have_tasks_ = false;
  bool may_await_gpu_work_ = false;
  std::size_t last_id_ = 0;
  std::size_t submitted_ = 0;
  std::condition_variable_any job_ended_;
  RunningTask* running_ = nullptr;
  double last_activity_ = 0;

  WorkerPool pool_;
  /// Workers that have been asked for and have not left again, and those of them that have come.
  std::size_t workers_asked_ = 0;
  std::size_t workers_busy_ = 0;
  /// Since when one has been on the way, and none has come.
  double pool_heard_ = 0;

  std::thread service_;
  std::condition_variable_any service_wanted_;
  bool stopping_ = false;

  std::unique_ptr<Annotator> annotator_;
};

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
