#include "jobs/worker_pool.hpp"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/isolate.hpp"

namespace planeflow::detail {

struct WorkerPool::Arena {
  tbb::task_arena arena;
  /// Isolated, so that no cancellation in the caller's own TBB work reaches it.
  tbb::task_group_context context{tbb::task_group_context::isolated};
  tbb::task_group group{context};

  /// TBB can run out of memory half way through starting a worker. Each later call on the arena
  /// would then hang, so it is never destroyed, and what it still holds is shut out.
  bool is_broken = false;
  std::shared_mutex gate;
  bool is_shut = false;
  Arena* next_broken = nullptr;
};

WorkerPool::WorkerPool(std::size_t workers) : size_(is_tbb_usable() ? workers : 0) {
  if (size_ > 0) size_ = std::min(size_, tbb_threads() - 1);
  if (size_ == 0) return;
  arena_ = std::make_unique<Arena>();
  arena_->arena.initialize(static_cast<int>(size_), 0);
}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::ask(const std::function<void()>& work) noexcept {
  if (arena_->is_broken) return false;
  try {
    tbb::task_handle task = arena_->group.defer([work, own = arena_.get()] {
      const std::shared_lock inside(own->gate);
      if (!own->is_shut) work();
    });
    arena_->is_broken = true;
    arena_->arena.enqueue(std::move(task));
    arena_->is_broken = false;
    return true;
  } catch (...) {
    return false;
  }
}

void WorkerPool::finish() {
  if (arena_ && arena_->is_broken) {
    static std::atomic<Arena*> all_broken = nullptr;
    Arena* broken = arena_.release();
    const std::scoped_lock alone(broken->gate);
    broken->is_shut = true;
    broken->next_broken = all_broken.exchange(broken);
  }
  // An arena does not wait for what is enqueued.
  if (arena_) arena_->arena.execute([this] { arena_->group.wait(); });
  arena_.reset();
}

}  // namespace planeflow::detail
