#include "jobs/dispatcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/engine_error.hpp"
#include "base/forks.hpp"

namespace planeflow::detail {
namespace {

using namespace std::chrono_literals;
using Phase = JobState::Phase;

/// How late a missing callback, or a fault, is noticed at the worst.
constexpr auto poll_interval = 1ms;
/// A polled job has no callback to wake its thread, which spins for so long and then naps.
constexpr double spin_seconds = 10e-3;
constexpr auto nap = 50us;
/// About as long as a callback takes to come.
constexpr double watch_seconds = 100e-6;
/// A worker that has not come after so many seconds may never come.
constexpr double pool_patience = 1e-3;

void give_way(Lock& lock) {
  lock.unlock();
  std::this_thread::yield();
  lock.lock();
}

/// Passes the time until the next poll.
void idle(Lock& lock, std::condition_variable_any& woken, bool for_polled_job, double since) {
  if (for_polled_job && now() < since + spin_seconds) {
    give_way(lock);
  } else {
    woken.wait_for(lock, for_polled_job ? nap : poll_interval);
  }
}

/// Closing counts as a task, but is none: it must not depend on an allocation.
bool has_task(const JobState& job) {
  return !job.tasks.empty() || (job.phase == Phase::settled && job.running == 0);
}

/// Whether its next task keeps a device busy, or ends the job.
bool has_short_task(const JobState& job) { return job.urgent_tasks > 0 || job.tasks.empty(); }

/// A `submit` that has to wait takes no task that may wait for the caller's next step.
bool is_open_to_producers(const JobState& job) {
  return job.submitted && job.polled && job.calls_only_stage;
}

bool awaits_gpu_work(const JobState& job) {
  return job.phase == Phase::waiting && !job.earlier_work.empty();
}

}  // namespace

Dispatcher::Dispatcher(std::size_t threads)
    : forks_(forks()), pool_(threads - 1), annotator_(attached_profiler()) {}

bool Dispatcher::is_in_forked_child() const { return forks() != forks_; }

void Dispatcher::refuse_forked_child() const {
  if (!is_in_forked_child()) return;
  refuse_argument("a Pipeline and its jobs do not survive a fork; make a new one in the child");
}

JobState* Dispatcher::calling_job() const {
  for (const RunningTask* task = running_; task != nullptr; task = task->next) {
    if (pthread_equal(task->thread, pthread_self()) != 0) return task->job;
  }
  return nullptr;
}

void Dispatcher::refuse_nested_call() {
  refuse_forked_child();
  const Lock guard = lock();
  if (calling_job() == nullptr) return;
  refuse_argument("a stage, produce or consume cannot start or wait for a job of its own pipeline");
}

bool Dispatcher::fail_calling_job(const char* cause) noexcept {
  const Lock guard = lock();
  JobState* caller = calling_job();
  if (caller != nullptr) caller->fail(make_failure(Error::Kind::invalid_argument, cause));
  return caller != nullptr;
}

void Dispatcher::start(const std::shared_ptr<JobState>& job) {
  Lock guard = lock();
  if (job->submitted) {
    if (!service_.joinable()) service_ = std::thread([this] { serve_submitted_jobs(); });
    // The queue is full because the service thread cannot keep up, so this one issues too.
    while (submitted_ >= most_submitted_jobs) {
      if (!run_any(guard, is_open_to_producers)) job_ended_.wait_for(guard, poll_interval);
    }
  }
  for (const auto& earlier : jobs_) {
    const Footprint::Clash clash = job->footprint.clash_with(earlier->footprint);
    if (clash == Footprint::Clash::none) continue;
    job->earlier_jobs.push_back({earlier, clash == Footprint::Clash::reads_output});
  }
  jobs_.push_front(job);
  job->id = ++last_id_;
  may_await_gpu_work_ = may_await_gpu_work_ || awaits_gpu_work(*job);
  if (job->submitted && (++submitted_ == 1 || job->polled || awaits_gpu_work(*job))) {
    service_wanted_.notify_one();
  }
  advance(*job);
}

void Dispatcher::advance(JobState& job) noexcept {
  if (job.phase == Phase::waiting) {
    std::erase_if(job.earlier_jobs, [&job](const JobState::Prerequisite& earlier) {
      if (earlier.job->phase != Phase::done) return false;
      if (earlier.gives_input && earlier.job->failure) {
        job.fail(
            make_failure(Error::Kind::cancelled, "the job reads the output of one that failed"));
      }
      return true;
    });
    if (!job.failure && !(job.earlier_jobs.empty() && job.earlier_work.empty())) return;
    job.earlier_jobs.clear();
    job.phase = Phase::running;
    if (job.feeder) {
      job.guarded([&] { job.feeder->thread = std::jthread([this, &job] { feed(job); }); });
      if (!job.feeder->thread.joinable()) job.data.feed()->add(0);
    }
  }
  // The task of a job that has settled meanwhile may still have landed the chunks of others.
  if (job.phase <= Phase::settled) job.execution->advance();
}

template <class Work>
void Dispatcher::execute(JobState& job, const Work& work, bool holds_up_others) {
  thread_local const pid_t thread_id = gettid();
  RunningTask task{&job, pthread_self(), thread_id, coarse_now(), holds_up_others, running_};
  running_ = &task;
  ++job.running;
  work();
  --job.running;
  RunningTask** link = &running_;
  while (*link != &task) link = &(*link)->next;
  *link = task.next;

  if (!std::exchange(job.skip_advance, false) || job.failure) {
    last_activity_ = job.last_activity = now();
    advance(job);
  }
  if (job.phase == Phase::settled) settle(job);
}

void Dispatcher::run_next(JobState& job, Lock& lock) {
  if (job.tasks.empty()) return close(job, lock);
  const Task task = std::move(job.tasks.front());
  job.tasks.pop_front();
  if (job.urgent_tasks > 0) --job.urgent_tasks;
  execute(job, [&] { task(lock); });
}

void Dispatcher::close(JobState& job, Lock& lock) {
  const std::shared_ptr<JobState> alive = job.shared_from_this();
  job.phase = Phase::closing;
  execute(job, [&] {
    if (!job.failure) job.fail(unlocked(lock, std::nullopt, [&] { job.conclude(); }));
    job.fail(unlocked(lock, std::nullopt, [&] { job.let_go(); }));
  });
  job.phase = Phase::done;
  if (!job.failure) job.progress = 1;
  job.is_done = true;
  if (job.submitted) --submitted_;
  jobs_.remove(alive);
  for (const auto& later : jobs_) {
    if (!later->earlier_jobs.empty()) advance(*later);
  }
  job.changed.notify_all();
  // Waking a blocked `submit` for each job would take as long as issuing a small one.
  if (jobs_.empty() || (job.submitted && submitted_ == most_submitted_jobs / 2)) {
    job_ended_.notify_all();
  }
}

void Dispatcher::poll(JobState& job, Lock& lock) {
  if (job.phase == Phase::running) {
    execute(job, [&] { job.skip_advance = !job.execution->poll(lock); });
  } else if (awaits_gpu_work(job)) {
    execute(job, [&] {
      const std::shared_ptr<Event> event = job.earlier_work.back();
      bool done = false;
      job.fail(unlocked(lock, std::nullopt, [&] { done = event->done(); }));
      if (done) std::erase(job.earlier_work, event);
      job.skip_advance = !done;
    });
  }
}

std::shared_ptr<JobState> Dispatcher::work_on(JobState& job, Lock& lock,
                                              const std::function<bool()>& enough) {
  StallWatch watch;
  std::shared_ptr<JobState> culprit;
  const auto goes_on = [&] { return job.phase != Phase::done && !(enough && enough()); };
  while (goes_on()) {
    if (!has_task(job)) poll(job, lock);
    if (has_task(job)) {
      run_next(job, lock);
      continue;
    }
    if (job.running == 0 && job.phase <= Phase::running && !job.failure && !awaits_gpu_work(job) &&
        !job.execution->is_device_busy()) {
      job.guarded([&] {
        JobState* found = watch.find_culprit(running_, last_activity_);
        if (found == nullptr) return;
        culprit = found->shared_from_this();
        refuse_argument(
            "the job cannot get a lane, because a stage of its own pipeline sleeps on one, and "
            "seems "
            "to wait for this very thread; give a stage's helper a Pipeline of its own");
      });
      if (job.failure) advance(job);
    }
    if (goes_on() && !has_task(job)) {
      idle(lock, job.changed, job.polled && !job.submitted, job.last_activity);
    }
  }
  return culprit;
}

void Dispatcher::wait(JobState& job, const std::function<bool()>& enough) {
  Lock guard = lock();
  work_on(job, guard, enough);
}

bool Dispatcher::wait_for(JobState& job, std::chrono::duration<double> time) {
  // A clock cannot count much further.
  constexpr std::chrono::duration<double> longest = std::chrono::years(100);
  Lock guard = lock();
  return job.changed.wait_for(guard, time > 0s ? std::min(time, longest) : 0s,
                              [&] { return job.phase == Phase::done; });
}

void Dispatcher::abandon(JobState& job) noexcept {
  constexpr const char* cause =
      "a stage, or a thread that it waits for, has destroyed an unfinished Job of its own "
      "pipeline, which has been cancelled";
  if (job.is_done) return;
  Lock guard = lock();
  JobState* caller = job.phase != Phase::done ? calling_job() : nullptr;
  if (caller == nullptr) {
    // Nobody else would learn that the job has failed.
    const auto culprit = work_on(job, guard, {});
    if (culprit && culprit->phase == Phase::running) {
      culprit->fail(make_failure(Error::Kind::invalid_argument, cause));
    }
    return;
  }
  // The job may need the caller's lane to finish, but not to stop.
  caller->fail(make_failure(Error::Kind::invalid_argument, cause));
  if (job.phase <= Phase::running) job.fail(make_failure(Error::Kind::cancelled, cause));
  advance(job);
  ++caller->in_destructors;
  work_on(job, guard, [&job] { return job.in_destructors > 0; });
  --caller->in_destructors;
}

void Dispatcher::cancel(JobState& job) {
  const Lock guard = lock();
  if (job.phase > Phase::running) return;
  job.fail(make_failure(Error::Kind::cancelled, "the job was cancelled"));
  advance(job);
}

void Dispatcher::shut_down() {
  Lock guard = lock();
  job_ended_.wait(guard, [this] { return jobs_.empty(); });
  stopping_ = true;
  service_wanted_.notify_one();
  guard.unlock();
  if (service_.joinable()) service_.join();
  pool_.finish();
}

void Dispatcher::post(JobState& job, Task task) {
  job.tasks.push_back(std::move(task));
  wake_for(job, job.is_open_to_pool());
}

void Dispatcher::post_urgent(JobState& job, Task task) {
  job.tasks.insert(job.tasks.begin() + static_cast<std::ptrdiff_t>(job.urgent_tasks),
                   std::move(task));
  ++job.urgent_tasks;
  wake_for(job, !job.polled);
}

// Each wake-up costs microseconds under the lock, so there is one. Where TBB has no worker free,
// those that were asked for soon use up the count, and the job's own thread is woken instead.
void Dispatcher::wake_for(JobState& job, bool in_pool) noexcept {
  may_have_tasks_ = true;
  if (in_pool && workers_asked_ < pool_.size() && pool_.ask([this] { work_in_pool(); })) {
    if (workers_asked_++ == workers_busy_) pool_heard_ = now();
  } else if (job.submitted) {
    service_wanted_.notify_one();
    if (!job.polled) job.changed.notify_one();
  } else {
    job.changed.notify_one();
  }
}

void Dispatcher::settle(JobState& job) noexcept {
  job.phase = Phase::settled;
  if (job.running == 0 && job.tasks.empty()) wake_for(job, !job.polled);
}

JobState* Dispatcher::find(std::size_t id) {
  const auto job = std::ranges::find(jobs_, id, &JobState::id);
  return job != jobs_.end() && (*job)->phase == Phase::running ? job->get() : nullptr;
}

template <class Wanted>
bool Dispatcher::run_any(Lock& lock, const Wanted& is_wanted) {
  if (!std::exchange(may_have_tasks_, false)) return false;
  const auto found = std::ranges::find_if(jobs_, [&](const auto& job) {
    if (!has_task(*job)) return false;
    may_have_tasks_ = true;
    return is_wanted(*job);
  });
  if (found == jobs_.end()) return false;
  jobs_.splice(jobs_.end(), jobs_, found);
  run_next(**found, lock);
  return true;
}

bool Dispatcher::watch_live_job(Lock& lock) {
  const auto found = std::ranges::find_if(jobs_, [](const auto& job) {
    return job->feeder && job->phase == Phase::running && job->execution->is_device_busy() &&
           now() < job->last_activity + watch_seconds;
  });
  if (workers_busy_ > 1 || found == jobs_.end()) return false;
  poll(**found, lock);
  give_way(lock);
  return true;
}

void Dispatcher::work_in_pool() {
  if (annotator_) annotator_->name_thread("planeflow pool");
  Lock guard = lock();
  ++workers_busy_;
  pool_heard_ = now();
  while (run_any(guard, std::mem_fn(&JobState::is_open_to_pool)) || watch_live_job(guard)) {
  }
  --workers_busy_;
  --workers_asked_;
}

void Dispatcher::serve_submitted_jobs() {
  if (annotator_) annotator_->name_thread("planeflow service");
  Lock guard = lock();
  const auto poll_first = [&](const auto& is_wanted) {
    const auto found = std::ranges::find_if(
        jobs_, [&](const auto& job) { return job->submitted && is_wanted(*job); });
    if (found == jobs_.end()) return false;
    // So that the next time, it is another's turn.
    if (awaits_gpu_work(**found)) jobs_.splice(jobs_.end(), jobs_, found);
    poll(**found, guard);
    return true;
  };
  while (!stopping_) {
    const double before = last_activity_;
    if (std::exchange(may_await_gpu_work_, false) && poll_first(awaits_gpu_work)) {
      may_await_gpu_work_ = true;
    }
    const bool has_begun_one = last_activity_ != before;
    // One poll covers all lanes. A failed job gets one too, in case it could not post its last
    // task.
    poll_first([](const JobState& job) {
      return job.phase == Phase::running && (job.report.backend == Backend::cuda || job.failure);
    });
    // Nobody polls during a long task, so that is left to a worker who is on the way. A lone
    // polled job is quicker without that wait.
    const bool pool_copes = workers_asked_ > workers_busy_ && now() < pool_heard_ + pool_patience;
    const auto is_urgent = [this](const JobState& job) {
      return job.submitted && job.polled && (has_short_task(job) || submitted_ == 1);
    };
    if (run_any(guard, is_urgent) ||
        (!pool_copes && run_any(guard, std::mem_fn(&JobState::submitted))) || has_begun_one) {
      continue;
    }
    if (submitted_ > 0) {
      const auto is_polled = [](const auto& job) { return job->submitted && job->polled; };
      idle(guard, service_wanted_, std::ranges::any_of(jobs_, is_polled), last_activity_);
    } else if (!stopping_) {
      service_wanted_.wait(guard);
      last_activity_ = now();
    }
  }
}

void Dispatcher::feed(JobState& job) {
  if (annotator_) annotator_->name_thread("planeflow feed");
  FeedStore& store = *job.data.feed();
  Lock guard = lock();
  const auto fill = [&] {
    const std::size_t room = store.room();
    std::size_t filled = 0;
    if (!job.failure) job.fail(unlocked(guard, std::nullopt, [&] { filled = store.fill(room); }));
    store.add(filled);
  };
  while (!store.has_ended()) {
    job.feeder->wanted.wait(guard, [&] { return job.failure || store.room() > 0; });
    execute(job, fill, false);
  }
}

}  // namespace planeflow::detail
