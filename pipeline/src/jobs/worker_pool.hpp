#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace planeflow::detail {

/// TBB's workers, cut off from the caller's own TBB work.
class WorkerPool {
 public:
  /// It has fewer workers if TBB does, and none in a forked child.
  explicit WorkerPool(std::size_t workers);
  ~WorkerPool();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Has a worker call `work` when one is free, which may be never. Returns false if it cannot ask.
  /// One thread at a time may call it.
  bool ask(const std::function<void()>& work) noexcept;

  /// Waits for all that has been asked for. If no worker is free, this thread does that itself.
  void finish();

 private:
  struct Arena;
  std::size_t size_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace planeflow::detail
