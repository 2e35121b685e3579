#pragma once

#include <pthread.h>

#include <atomic>

namespace planeflow::detail {

/// How many forks lie between this process and the one that first asked. Unlike the process's id,
/// it costs no system call.
inline unsigned forks() {
  static std::atomic<unsigned> count = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

}  // namespace planeflow::detail
