#pragma once

#include <sys/resource.h>

#include <cstddef>

#include "base/clock.hpp"

namespace planeflow::detail {

/// What the calling thread has fetched from disks, and how long it has not been running.
struct DiskUse {
  std::size_t bytes = 0;
  double waiting_seconds = 0;

  /// Only the difference between two of these has a meaning.
  static DiskUse of_thread() {
    constexpr std::size_t block_bytes = 512;
    rusage used{};
    getrusage(RUSAGE_THREAD, &used);
    const double running =
        static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
        1e-6 * static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    return {static_cast<std::size_t>(used.ru_inblock) * block_bytes, now() - running};
  }

  /// Runs `work`, and adds what it has used.
  template <class Work>
  void measure(const Work& work) {
    const DiskUse before = of_thread();
    work();
    const DiskUse after = of_thread();
    add({after.bytes - before.bytes, after.waiting_seconds - before.waiting_seconds});
  }

  void add(const DiskUse& other) {
    bytes += other.bytes;
    waiting_seconds += other.waiting_seconds;
  }
};

}  // namespace planeflow::detail
