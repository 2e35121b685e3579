#include "gil.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace planeflow::python {
namespace {

std::atomic<std::thread::id> exiting_thread;
std::atomic<int> calls_without_gil = 0;
// A forked child has none of the other threads.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { calls_without_gil = 0; });

}  // namespace

bool must_end_for_exit() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

void end_other_threads(double seconds) {
  using Clock = std::chrono::steady_clock;
  exiting_thread = std::this_thread::get_id();
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  const WithoutGil own_call;
  while (calls_without_gil > 1 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

WithoutGil::WithoutGil() {
  if (must_end_for_exit()) throw InterpreterExits();
  ++calls_without_gil;
  state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  call_or_sleep_at_exit([this] { PyEval_RestoreThread(state_); });
  --calls_without_gil;
}

}  // namespace planeflow::python
