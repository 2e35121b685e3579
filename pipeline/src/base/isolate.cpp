#include "base/isolate.hpp"

#include <pthread.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <exception>

namespace planeflow::detail {

bool is_tbb_usable() {
  // TBB's state is the process's, so this has to be too.
  static std::atomic<bool> forked = false;
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return !forked;
}

void isolate(const std::function<void()>& user_code) {
  if (!is_tbb_usable()) return user_code();
  std::exception_ptr failure;
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::task_group group(context);
    group.run_and_wait([&] {
      try {
        user_code();
      } catch (...) {
        failure = std::current_exception();
      }
    });
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace planeflow::detail
