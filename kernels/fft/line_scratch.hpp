#pragma once

// What lines take of the scratch.

#include <planeflow/detail/sizes.hpp>

#include "fft/cuda_fft.hpp"

namespace planeflow::detail {

/// In complex values. Enough to fill a GPU with each launch, and few enough to stay in its cache.
constexpr std::size_t most_values_in_lines = 2 * MiB;

inline std::size_t bytes_per_cuda_line(std::size_t size) {
  return size * sizeof(Complex) + CudaFft::work_bytes(size);
}

}  // namespace planeflow::detail
