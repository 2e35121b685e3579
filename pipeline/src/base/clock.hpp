#pragma once

#include <chrono>
#include <ctime>

namespace planeflow::detail {

/// Seconds on the steady clock. Every time in the engine, a GPU's too, is on this scale.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The same, up to a few milliseconds behind, and several times quicker to read.
inline double coarse_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace planeflow::detail
