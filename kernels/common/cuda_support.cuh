#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include "common/complex.hpp"
#include "cuda/check.hpp"
#include "sizes.hpp"

namespace planeflow::detail {

constexpr unsigned block_threads = 256;

/// A grid for `lines` independent runs of `length` elements: `blockIdx.x` is the line, and
/// `for_each_in_line` walks it.
inline dim3 grid_for_lines(std::size_t lines, std::size_t length) {
  const std::size_t blocks =
      std::clamp<std::size_t>(divide_up(length, 4UL * block_threads), 1, 65535);
  return {static_cast<unsigned>(lines), static_cast<unsigned>(blocks)};
}

template <class Visit>
__device__ void for_each_in_line(std::size_t length, const Visit& visit) {
  const std::size_t step = std::size_t{gridDim.y} * block_threads;
#pragma unroll 4
  for (std::size_t i = std::size_t{blockIdx.y} * block_threads + threadIdx.x; i < length;
       i += step) {
    visit(i);
  }
}

/// The largest of all threads' values, for every thread of a block of whole warps.
template <class T>
__device__ T block_max(T value) {
  __shared__ T of_warp[32];
  for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(~0U, value, step));
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) value = max(value, of_warp[warp]);
  return value;
}

/// Sets each element of the planes from `first` on, with a grid from `grid_for_lines`.
/// `plane_of(line)` gives a plane with `columns` and `operator()(row, column)`.
template <class PlaneOf>
__global__ void fill_planes(Items<float> planes, std::size_t first, std::size_t first_row,
                            PlaneOf plane_of) {
  const Span<float> out = planes[first + blockIdx.x];
  const auto plane = plane_of(blockIdx.x);
  for_each_in_line(out.size(), [&](std::size_t i) {
    out[i] = plane(first_row + i / plane.columns, i % plane.columns);
  });
}

/// The most elements in one of `count` planes from `first` on.
inline std::size_t largest_plane(const Items<float>& planes, std::size_t first, std::size_t count) {
  std::size_t largest = 0;
  for (std::size_t i = first; i < first + count; ++i) largest = std::max(largest, planes.length(i));
  return largest;
}

/// `normalising_factor` of the signals from `first` on, with a block for each.
template <class Signals>
__global__ void find_factors(Signals signals, std::size_t first, float* factors) {
  const Span<const float> signal = signals[first + blockIdx.x];
  float peak = 0;
#pragma unroll 8
  for (std::size_t i = threadIdx.x; i < signal.size(); i += blockDim.x) {
    peak = fmaxf(peak, fabsf(signal[i]));
  }
  peak = block_max(peak);
  if (threadIdx.x == 0) factors[blockIdx.x] = normalising_factor(peak);
}

/// Device memory for a lane's state, such as a table of filters.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t elements) {
    void* data = nullptr;
    check(cudaMalloc(&data, std::max<std::size_t>(elements, 1) * sizeof(T)),
          "allocating a transform's table");
    data_.reset(static_cast<T*>(data));
  }

  DeviceArray(std::span<const T> values, cudaStream_t stream) : DeviceArray(values.size()) {
    upload(0, values, stream);
  }

  /// `values` are pageable, so CUDA has read them when this returns.
  void upload(std::size_t at, std::span<const T> values, cudaStream_t stream) {
    check(cudaMemcpyAsync(data() + at, values.data(), values.size_bytes(), cudaMemcpyHostToDevice,
                          stream),
          "uploading a transform's table");
  }

  [[nodiscard]] T* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* data) const { ignore(cudaFree(data)); }
  };
  std::unique_ptr<T, Free> data_;
};

}  // namespace planeflow::detail
