#include "base/isolate.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <exception>

#include "base/forks.hpp"

namespace planeflow::detail {

bool is_tbb_usable() { return forks() == 0; }

std::size_t tbb_threads() {
  return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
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
