#pragma once

#include <atomic>
#include <mutex>

namespace planeflow::detail {

/// A mutex that spins for some microseconds before it sleeps. It is held for less time than a
/// sleeping thread takes to wake, so without that its users would queue behind each wake-up.
class BriefMutex {
 public:
  void lock() {
    for (int spin = 0; spin < spins; ++spin) {
      if (!held_.load(std::memory_order_relaxed) && mutex_.try_lock()) return mark(true);
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    mutex_.lock();
    mark(true);
  }

  void unlock() {
    mark(false);
    mutex_.unlock();
  }

 private:
  static constexpr int spins = 1000;

  void mark(bool held) { held_.store(held, std::memory_order_relaxed); }

  std::mutex mutex_;
  /// Only a hint, which spinning threads can read without taking its cache line away.
  std::atomic<bool> held_ = false;
};

using Lock = std::unique_lock<BriefMutex>;

}  // namespace planeflow::detail
