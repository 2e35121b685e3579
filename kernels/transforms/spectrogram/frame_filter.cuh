#pragma once

// The removal of a frame's mean and the pre-emphasis, without arithmetic in double for each sample.

#include <cuda_runtime.h>

#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {

/// A mean is the sum of the two parts, which keep nearly all digits of a double.
__device__ inline Complex split_mean(double mean) {
  const auto high = static_cast<float>(mean);
  return {high, static_cast<float>(mean - high)};
}

/// What the pre-emphasis leaves of the sample before.
__device__ inline float kept_share(const Framing& framing) {
  return static_cast<float>(1 - framing.preemphasis);
}

/// `Framing::filtered` in float32. Each difference that may cancel is taken by itself, and is then
/// exact.
__device__ __forceinline__ float filtered_sample(float sample, float before, Complex mean,
                                                 float kept) {
  return fmaf(kept, before - mean.re - mean.im, sample - before);
}

}  // namespace planeflow::detail
