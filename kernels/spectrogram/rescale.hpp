#pragma once

#include <cfloat>
#include <cmath>

#include <planeflow/chunk.hpp>
#include <planeflow/tile.hpp>

namespace planeflow::detail {

struct LinearMap {
  float factor = 1;
  float offset = 0;

  PLANEFLOW_HOST_DEVICE float operator()(float value) const {
    const float result = factor * value + offset;
    return fabsf(result) <= FLT_MAX ? result : copysignf(FLT_MAX, result);
  }
};

void rescale_on_cuda(LinearMap map, const CudaChunk& chunk, const Batch<StepWork>& batch);

}  // namespace planeflow::detail
