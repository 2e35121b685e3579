#include "jobs/stall_watch.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include "base/clock.hpp"

namespace planeflow::detail {
namespace {

constexpr double seconds_between_looks = 0.25;
constexpr double seconds_for_new_thread = 2;
constexpr double seconds_for_old_thread = 30;
/// Of the time. A wait with a timeout in a loop uses a little.
constexpr double most_cpu_asleep = 0.05;

double seconds_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double cpu_seconds_of(const RunningTask& task) {
  clockid_t clock{};
  return pthread_getcpuclockid(task.thread, &clock) == 0 ? seconds_on(clock) : 0;
}

/// As opposed to a file, a socket or a timer. True if the system does not say.
bool waits_for_a_thread(const RunningTask& task) {
  std::string call;
  std::ifstream(fmt::format("/proc/self/task/{}/syscall", task.thread_id)) >> call;
  return call.empty() || call == std::to_string(SYS_futex);
}

/// No earlier than the calling thread's start, on the scale of `now()`.
double own_start() {
  std::string line;
  std::getline(std::ifstream("/proc/thread-self/stat"), line);
  // The start is the twentieth field after the name, which may hold anything.
  std::istringstream fields(line.substr(std::min(line.rfind(')'), line.size())));
  std::string field;
  for (int skipped = 0; skipped < 20; ++skipped) fields >> field;
  double ticks = -HUGE_VAL;
  if (!(fields >> ticks)) return -HUGE_VAL;
  return (ticks + 1) / static_cast<double>(sysconf(_SC_CLK_TCK)) - seconds_on(CLOCK_BOOTTIME) +
         now();
}

}  // namespace

JobState* StallWatch::find_culprit(const RunningTask* tasks, double quiet_since) {
  const double time = now();
  if (time < std::max(quiet_since, last_look_) + seconds_between_looks) return nullptr;
  double cpu_seconds = 0;
  bool asleep = quiet_since < last_look_;
  for (const RunningTask* task = tasks; task != nullptr; task = task->next) {
    if (!task->holds_up_others) continue;
    cpu_seconds += cpu_seconds_of(*task);
    asleep = asleep && waits_for_a_thread(*task);
  }
  const double allowed = most_cpu_asleep * (time - std::exchange(last_look_, time));
  if (cpu_seconds - std::exchange(cpu_seconds_, cpu_seconds) > allowed || !asleep) {
    asleep_since_ = time;
  }
  if (time < asleep_since_ + seconds_for_new_thread) return nullptr;

  const double start = own_start();
  const bool for_long = time >= asleep_since_ + seconds_for_old_thread;
  for (const RunningTask* task = tasks; task != nullptr; task = task->next) {
    if (task->holds_up_others &&
        (task->began <= start || (for_long && task->job->calls_only_stage))) {
      return task->job;
    }
  }
  return nullptr;
}

}  // namespace planeflow::detail
