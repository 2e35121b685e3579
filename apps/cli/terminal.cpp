#include "terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <new>
#include <string>

#include <planeflow/error.hpp>

#include "spelling.hpp"

namespace planeflow::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;
constexpr int signal_status = 128;
constexpr std::size_t bar_width = 40;

std::atomic<bool> deferring = false;
std::atomic<int> noted = 0;

void on_signal(int number) {
  if (!deferring || noted.exchange(number) != 0) _exit(signal_status + number);
}

}  // namespace

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM}) static_cast<void>(std::signal(number, on_signal));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

bool is_interrupted() {
  deferring = true;
  return noted != 0;
}

void print_summary(const datasets::Summary& summary) {
  for (const datasets::LeftOut& each : summary.skipped)
    fmt::print(stderr, "planeflow: skipped: {}\n", for_terminal(each.cause));
  fmt::print(stderr, "{}\n", for_terminal(summary.text()));
}

int report_failure(const std::exception_ptr& failure, bool prints) {
  int status = failure_status;
  std::string message;
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    message = error.what();
    if (error.kind() == Error::Kind::invalid_argument) status = usage_status;
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = error.what();
  }
  if (prints) fmt::print(stderr, "planeflow: {}\n", for_terminal(message));
  return noted != 0 ? signal_status + noted : status;
}

ProgressBar::ProgressBar(bool shows) : shows_(shows && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (began_) static_cast<void>(std::fputs("\r\033[K", stderr));
}

void ProgressBar::warn(const std::string& warning) const {
  fmt::print(stderr, "{}planeflow: warning: {}\n", began_ ? "\r\033[K" : "", for_terminal(warning));
}

void ProgressBar::draw(double share) {
  if (!shows_) return;
  const auto now = std::chrono::steady_clock::now();
  began_ = began_.value_or(now);
  const double seconds = std::chrono::duration<double>(now - *began_).count();
  const std::string left =
      share > 0.01 ? fmt::format(", {:.0f} s left", seconds / share - seconds) : "";
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%{}\033[K",
             std::string(static_cast<std::size_t>(share * bar_width), '#'), bar_width,
             std::floor(100 * share), left);
}

}  // namespace planeflow::cli
