#include "schedule/dispatcher.hpp"

#include <tbb/global_control.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "clock.hpp"
#include "device.hpp"

namespace planeflow::detail {
namespace {

using namespace std::chrono_literals;

/// How late a missing callback, or a fault, is noticed at the worst.
constexpr auto poll_interval = 1ms;
/// A solo job has no callback to wake its waiter, who spins for so long and then naps.
constexpr double solo_spin_seconds = 2e-3;
constexpr auto solo_poll_interval = 50us;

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
    ++submitted_;
    service_wanted_.notify_one();
  }
  job->id = ++last_id_;
  jobs_.push_front(job);
  job->execution->advance();
}

void Dispatcher::wait(JobState& job) {
  Lock guard = lock();
  const double spin_until = now() + solo_spin_seconds;
  while (!job.done) {
    if (job.tasks.empty()) poll(job, guard);
    if (!job.tasks.empty()) {
      run_next(job, guard);
    } else if (job.solo && now() < spin_until) {
      guard.unlock();
      std::this_thread::yield();
      guard.lock();
    } else if (!job.done) {
      job.changed.wait_for(guard, job.solo ? solo_poll_interval : poll_interval);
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
  // This does not wait for enqueued workers. They own a share of this object, and find no job.
  arena_.terminate();
}

void Dispatcher::post(JobState& job, Task task) {
  job.tasks.push_back(std::move(task));
  wake_for(job);
}

void Dispatcher::post_urgent(JobState& job, Task task) {
  job.tasks.push_front(std::move(task));
  wake_for(job);
}

void Dispatcher::wake_for(JobState& job) {
  job.changed.notify_one();
  if (job.submitted) service_wanted_.notify_one();
  if (job.solo || hired_ == workers_) return;
  ++hired_;
  arena_.enqueue([self = shared_from_this()] { self->work_in_pool(); });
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
  post(job, [this, &job](Lock& guard) { close(job, guard); });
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
  job_ended_.notify_all();
}

void Dispatcher::execute(JobState& job, Lock& lock, const Task& task) {
  ++job.running;
  threads_in_tasks_.push_back(std::this_thread::get_id());
  task(lock);
  threads_in_tasks_.erase(std::ranges::find(threads_in_tasks_, std::this_thread::get_id()));
  --job.running;
  if (job.closing) return;
  job.execution->advance();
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

bool Dispatcher::run_any(Lock& lock, bool submitted_only) {
  const auto found = std::ranges::find_if(jobs_, [submitted_only](const auto& job) {
    return !job->tasks.empty() && (submitted_only ? job->submitted : !job->solo);
  });
  if (found == jobs_.end()) return false;
  jobs_.splice(jobs_.end(), jobs_, found);
  run_next(**found, lock);
  return true;
}

void Dispatcher::work_in_pool() {
  if (annotator_) annotator_->name_thread("planeflow pool");
  Lock guard = lock();
  while (run_any(guard, false)) {
  }
  --hired_;
}

void Dispatcher::serve_submitted_jobs() {
  if (annotator_) annotator_->name_thread("planeflow service");
  Lock guard = lock();
  while (!stopping_) {
    if (run_any(guard, true)) continue;
    // One poll covers all lanes.
    const auto on_device = std::ranges::find_if(jobs_, [](const auto& job) {
      return job->submitted && !job->settled && job->execution->needs_polling();
    });
    if (on_device != jobs_.end()) poll(**on_device, guard);
    if (run_any(guard, true) || stopping_) continue;
    if (submitted_ > 0) {
      service_wanted_.wait_for(guard, poll_interval);
    } else {
      service_wanted_.wait(guard);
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
