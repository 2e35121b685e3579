#pragma once

#include <chrono>

namespace planeflow::detail {

/// Seconds on the steady clock. Every time in the engine, a GPU's too, is on this scale.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace planeflow::detail
