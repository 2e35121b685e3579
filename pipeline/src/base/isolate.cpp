#include "base/isolate.hpp"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <exception>

namespace planeflow::detail {

void isolate(const std::function<void()>& user_code) {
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
