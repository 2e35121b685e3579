#include "gil.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace planeflow::python {
namespace {

std::atomic<std::thread::id> exiting_thread;
std::atomic<int> calls_without_gil = 0;
// A forked child has none of the other threads.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { calls_without_gil = 0; });

/// Planning a job, or reading headers, cannot be cancelled, and would crash on destroyed statics.
void exit_at_once_if_busy(int status, void* /*unused*/) {
  if (calls_without_gil <= 0) return;
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}

}  // namespace

bool must_end_for_exit() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

bool end_other_threads(double seconds) {
  using Clock = std::chrono::steady_clock;
  exiting_thread = std::this_thread::get_id();
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  const WithoutGil own_call;
  while (calls_without_gil > 1 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (calls_without_gil <= 1) return true;
  on_exit(exit_at_once_if_busy, nullptr);
  return false;
}

WithoutGil::WithoutGil() {
  if (must_end_for_exit()) throw InterpreterExits();
  ++calls_without_gil;
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  --calls_without_gil;
  call_or_sleep_at_exit([this] { PyEval_RestoreThread(state_); });
}

}  // namespace planeflow::python
