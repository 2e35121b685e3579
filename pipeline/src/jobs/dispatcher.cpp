#include "jobs/dispatcher.hpp"

#include <tbb/global_control.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/clock.hpp"
#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

using namespace std::chrono_literals;

/// How late a missing callback, or a fault, is noticed at the worst.
constexpr auto poll_interval = 1ms;
/// A solo job has no callback to wake its thread, which spins for so long and then naps.
constexpr double solo_spin_seconds = 2e-3;
constexpr auto solo_poll_interval = 50us;

/// Passes the time until the next poll.
void idle(Lock& lock, std::condition_variable_any& woken, bool for_solo_job, double since) {
  if (for_solo_job && now() < since + solo_spin_seconds) {
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  } else {
    woken.wait_for(lock, for_solo_job ? solo_poll_interval : poll_interval);
  }
}

}  // namespace

Dispatcher::Dispatcher(std::size_t threads)
    // Asking TBB for more workers than it has makes it print a warning.
    : workers_(std::min(threads, tbb::global_control::active_value(
                                     tbb::global_control::max_allowed_parallelism)) -
               1),
      annotator_(attached_profiler()) {
  if (workers_ > 0) arena_.initialize(static_cast<int>(workers_), 0);
}

void Dispatcher::refuse_nested_call() {
  const Lock guard = lock();
  if (std::ranges::find(threads_in_tasks_, std::this_thread::get_id()) != threads_in_tasks_.end()) {
    throw Error(Error::Kind::invalid_argument,
                "a stage, produce or consume cannot start or wait for a job of its own pipeline");
  }
}

void Dispatcher::start(const std::shared_ptr<JobState>& job) {
  Lock guard = lock();
  if (job->submitted) {
    if (!service_.joinable()) service_ = std::thread([this] { serve_submitted_jobs(); });
    job_ended_.wait(guard, [this] { return submitted_ < most_submitted_jobs; });
    if (++submitted_ == 1 || job->solo) service_wanted_.notify_one();
  }
  job->id = ++last_id_;
  jobs_.push_front(job);
  job->execution->advance();
}

void Dispatcher::wait(JobState& job) {
  Lock guard = lock();
  const double began = now();
  while (!job.done) {
    if (job.tasks.empty()) poll(job, guard);
    if (!job.tasks.empty()) {
      run_next(job, guard);
    } else if (!job.done) {
      idle(guard, job.changed, job.solo && !job.submitted, began);
    }
  }
}

void Dispatcher::cancel(JobState& job) {
  const Lock guard = lock();
  if (job.settled) return;
  job.fail(std::make_exception_ptr(Error(Error::Kind::cancelled, "the job was cancelled")));
  job.execution->advance();
}

void Dispatcher::shut_down() {
  Lock guard = lock();
  job_ended_.wait(guard, [this] { return jobs_.empty(); });
  stopping_ = true;
  service_wanted_.notify_one();
  guard.unlock();
  if (service_.joinable()) service_.join();
  // An arena does not wait for what is enqueued. If no worker is free, this thread runs that
  // itself.
  if (workers_ > 0) arena_.execute([this] { pool_.wait(); });
  arena_.terminate();
}

void Dispatcher::post(JobState& job, Task task) {
  job.tasks.push_back(std::move(task));
  // The caller of a solo `run` is awake, and has the data in its cache: it is quicker alone.
  wake_for(job, !job.solo || job.submitted);
}

void Dispatcher::post_urgent(JobState& job, Task task) {
  job.tasks.push_front(std::move(task));
  wake_for(job, !job.solo);
}

// Each wake-up costs microseconds under the lock, so there is one. Where TBB has no worker free,
// those that were asked for soon use up the count, and the job's own thread is woken instead.
void Dispatcher::wake_for(JobState& job, bool in_pool) {
  if (in_pool && hired_ < workers_) {
    ++hired_;
    arena_.enqueue(pool_.defer([this] { work_in_pool(); }));
  } else if (job.submitted) {
    service_wanted_.notify_one();
    if (!job.solo) job.changed.notify_one();
  } else {
    job.changed.notify_one();
  }
}

void Dispatcher::settle(JobState& job) {
  job.settled = true;
  close_when_idle(job);
}

JobState* Dispatcher::find(std::size_t id) {
  const auto job = std::ranges::find(jobs_, id, &JobState::id);
  return job == jobs_.end() || (*job)->settled ? nullptr : job->get();
}

void Dispatcher::close_when_idle(JobState& job) {
  if (job.closing || job.running > 0 || !job.tasks.empty()) return;
  job.closing = true;
  post_urgent(job, [this, &job](Lock& guard) { close(job, guard); });
}

void Dispatcher::close(JobState& job, Lock& lock) {
  if (!job.failure) job.fail(unlocked(lock, std::nullopt, [&] { job.conclude(); }));
  job.fail(unlocked(lock, std::nullopt, [&] { job.let_go(); }));
  job.done = true;
  if (!job.failure) job.progress = 1;
  if (job.submitted) --submitted_;
  // The job's waiter or handle keeps it alive until the lock is released.
  std::erase_if(jobs_, [&job](const auto& other) { return other.get() == &job; });
  job.changed.notify_all();
  if (jobs_.empty()) job_ended_.notify_all();
  if (job.submitted) job_ended_.notify_one();
}

void Dispatcher::execute(JobState& job, Lock& lock, const Task& task) {
  ++job.running;
  threads_in_tasks_.push_back(std::this_thread::get_id());
  task(lock);
  threads_in_tasks_.erase(std::ranges::find(threads_in_tasks_, std::this_thread::get_id()));
  --job.running;
  if (job.closing) return;
  if (!std::exchange(job.uneventful, false)) job.execution->advance();
  if (job.settled) close_when_idle(job);
}

void Dispatcher::run_next(JobState& job, Lock& lock) {
  const Task task = std::move(job.tasks.front());
  job.tasks.pop_front();
  execute(job, lock, task);
}

void Dispatcher::poll(JobState& job, Lock& lock) {
  if (job.settled || !job.execution->needs_polling()) return;
  execute(job, lock, [&job](Lock& guard) { job.execution->poll(guard); });
}

bool Dispatcher::run_any(Lock& lock, bool is_service) {
  // The service thread leaves long tasks to a pool that can take them: solo jobs need its polls.
  const bool pool_copes = working_ > 0 && hired_ < workers_;
  const auto found = std::ranges::find_if(jobs_, [=](const auto& job) {
    if (job->tasks.empty()) return false;
    return is_service ? job->submitted && (job->solo || !pool_copes) : job->submitted || !job->solo;
  });
  if (found == jobs_.end()) return false;
  jobs_.splice(jobs_.end(), jobs_, found);
  run_next(**found, lock);
  return true;
}

void Dispatcher::work_in_pool() {
  if (annotator_) annotator_->name_thread("planeflow pool");
  Lock guard = lock();
  ++working_;
  while (run_any(guard, false)) {
  }
  --working_;
  --hired_;
}

void Dispatcher::serve_submitted_jobs() {
  if (annotator_) annotator_->name_thread("planeflow service");
  Lock guard = lock();
  double last_work = now();
  while (!stopping_) {
    // One poll covers all lanes.
    const auto on_device = std::ranges::find_if(jobs_, [](const auto& job) {
      return job->submitted && !job->settled && job->execution->needs_polling();
    });
    if (on_device != jobs_.end()) poll(**on_device, guard);
    if (run_any(guard, true)) {
      last_work = now();
    } else if (submitted_ > 0) {
      const auto is_solo = [](const auto& job) { return job->submitted && job->solo; };
      idle(guard, service_wanted_, std::ranges::any_of(jobs_, is_solo), last_work);
    } else if (!stopping_) {
      service_wanted_.wait(guard);
      last_work = now();
    }
  }
}

std::exception_ptr current_failure(std::optional<std::size_t> chunk) {
  try {
    throw;
  } catch (const EngineError& error) {
    return std::make_exception_ptr(Error(error.kind(), error.what(), chunk));
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace planeflow::detail
