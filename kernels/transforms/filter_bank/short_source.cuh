#pragma once

#include <cuda_runtime.h>

#include "common/edge.hpp"

namespace planeflow::detail {

/// `extended`, for the few thousand indices around a short signal. Below 0 stands for a zero.
__device__ __forceinline__ int short_source(int index, int last, Edge edge) {
  // Without a branch, a thread has the loads of several indices in flight.
  const int periods = __float2int_rn(float(index) * __frcp_rn(float(2 * last)));
  const int mirrored = min(abs(index - 2 * last * periods), last);
  const int inside = edge == Edge::reflect ? mirrored : min(max(index, 0), last);
  return edge == Edge::zeros && inside != index ? -1 : inside;
}

}  // namespace planeflow::detail
