#include "jobs/worker_pool.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>

#include "base/isolate.hpp"

namespace planeflow::detail {

struct WorkerPool::Arena {
  tbb::task_arena arena;
  /// Isolated, so that no cancellation in the caller's own TBB work reaches it.
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::task_group group{context};
};

WorkerPool::WorkerPool(std::size_t workers) : size_(is_tbb_usable() ? workers : 0) {
  if (size_ == 0) return;
  // Asking TBB for more workers than it has makes it print a warning.
  size_ = std::min(
      size_, tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism) - 1);
  if (size_ == 0) return;
  arena_ = std::make_unique<Arena>();
  arena_->arena.initialize(static_cast<int>(size_), 0);
}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::ask(const std::function<void()>& work) noexcept {
  try {
    arena_->arena.enqueue(arena_->group.defer(work));
    return true;
  } catch (...) {
    return false;
  }
}

void WorkerPool::finish() {
  // An arena does not wait for what is enqueued.
  if (arena_) arena_->arena.execute([this] { arena_->group.wait(); });
  arena_.reset();
}

}  // namespace planeflow::detail
