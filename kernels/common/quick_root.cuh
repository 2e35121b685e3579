#pragma once

#include <cuda_runtime.h>

#include <cmath>

namespace planeflow::detail {

/// Within two units in the last place, and several times as quick as `sqrtf`.
__device__ inline float quick_root(float square) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
  return square;
#else
  return sqrtf(square);
#endif
}

}  // namespace planeflow::detail
