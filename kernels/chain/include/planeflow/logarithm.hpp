#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include <planeflow/items.hpp>

namespace planeflow {

/// Of a positive value that is not subnormal. The host's has no call and no branch, so that loops
/// over it vectorise.
PLANEFLOW_HOST_DEVICE inline float natural_log(float value) {
#ifdef __CUDA_ARCH__
  return logf(value);
#else
  constexpr std::int32_t root_of_half = 0x3f3504f3;
  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t exponent = (bits - root_of_half) >> 23;
  const auto near_one = std::bit_cast<float>(bits - (exponent << 23));
  // The logarithm of that is 2 atanh(ratio), and the ratio is below 0.18.
  const float ratio = (near_one - 1) / (near_one + 1);
  const float square = ratio * ratio;
  const float series = 2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7)));
  return value < INFINITY ? static_cast<float>(exponent) * 0.69314718F + ratio * series : value;
#endif
}

}  // namespace planeflow
