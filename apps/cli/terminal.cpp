#include "cli/terminal.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <thread>

#include "cli/failure.hpp"
#include "clock.hpp"

namespace planeflow::cli {
namespace {

constexpr int signal_status = 128;
constexpr std::size_t bar_width = 40;

std::atomic<bool> deferring = false;
std::atomic<int> noted = 0;

void on_signal(int number) {
  if (!deferring || noted.exchange(number) != 0) _exit(signal_status + number);
}

void draw(double progress, double seconds) {
  const auto filled = static_cast<std::size_t>(progress * bar_width);
  const std::string left =
      progress > 0.01 ? fmt::format(", {:.0f} s left", seconds / progress - seconds) : "";
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%{}\033[K", std::string(filled, '#'), bar_width,
             std::floor(100 * progress), left);
}

}  // namespace

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM}) static_cast<void>(std::signal(number, on_signal));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

void defer_signals() { deferring = true; }

Report watch(Job job, bool shows) {
  shows = shows && isatty(STDERR_FILENO) != 0;
  // A submitted job has a thread of its own, so this one only looks on.
  const double began = detail::now();
  double drawn = 0;
  while (!job.ready()) {
    if (noted != 0) job.cancel();
    const double seconds = detail::now() - began;
    if (shows && seconds >= drawn) {
      draw(job.progress(), seconds);
      drawn = seconds + 0.1;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (shows) fmt::print(stderr, "\r\033[K");
  if (noted != 0) throw Exit(signal_status + noted, "interrupted");
  return job.wait();
}

}  // namespace planeflow::cli
