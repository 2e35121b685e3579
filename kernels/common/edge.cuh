#pragma once

#include <cuda_runtime.h>

#include "common/edge.hpp"

namespace planeflow::detail {

/// `extended`, where that is rare and too large to repeat for each point.
__device__ __noinline__ inline float sample_beyond(Samples samples, std::size_t index, Edge edge) {
  return extended(samples, index, edge);
}

}  // namespace planeflow::detail
