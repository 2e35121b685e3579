#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include <planeflow/complex.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/tile.hpp>

#include "common/cuda_check.hpp"
#include "common/values.hpp"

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

/// Combines the values of a warp's threads, for each of them.
template <class T, class Combine>
__device__ T warp_reduce(T value, const Combine& combine) {
  for (int step = 16; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

template <class T>
__device__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

__device__ inline float warp_max(float value) {
  return warp_reduce(value, [](float a, float b) { return fmaxf(a, b); });
}

/// Raises a tile's greatest value, if there are `keys`. Whole warps call it.
__device__ inline void raise_peak(ExtremeKeys* keys, std::size_t tile, float peak) {
  if (keys == nullptr) return;
  ExtremeKeys own;
  own.include(warp_max(peak));
  if (threadIdx.x % 32 == 0) atomicMax(&keys[tile].high, own.high);
}

/// The same for a warp whose threads may have different tiles.
__device__ inline void raise_peaks(ExtremeKeys* keys, std::size_t tile, float peak) {
  if (keys == nullptr) return;
  if (__all_sync(~0U, tile == __shfl_sync(~0U, tile, 0)) != 0) return raise_peak(keys, tile, peak);
  ExtremeKeys own;
  own.include(peak);
  atomicMax(&keys[tile].high, own.high);
}

/// Combines the values of all threads, for every thread of a block of whole warps.
template <class T, class Combine>
__device__ T block_reduce(T value, const Combine& combine) {
  __shared__ T of_warp[32];
  value = warp_reduce(value, combine);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

template <class T>
__device__ T block_max(T value) {
  return block_reduce(value, [](T a, T b) { return max(a, b); });
}

template <class T>
__device__ T block_sum(T value) {
  return block_reduce(value, [](T a, T b) { return a + b; });
}

/// The shared memory that the launch has asked for, aligned to 16 bytes.
__device__ inline std::byte* dynamic_shared_memory() {
  extern __shared__ float4 dynamic_shared_values[];
  return reinterpret_cast<std::byte*>(dynamic_shared_values);
}

/// The most shared memory that a GPU gives a block.
inline std::size_t most_shared_bytes(int device) {
  int bytes = 0;
  check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
             "asking for the size of shared memory");
  return static_cast<std::size_t>(bytes);
}

/// Lets a kernel's launches on the current GPU ask for `most_bytes`, less its static shared memory.
template <class Kernel>
void allow_shared_bytes(Kernel* kernel, std::size_t most_bytes) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(most_bytes - attributes.sharedSizeBytes)),
             "raising a kernel's shared memory");
}

/// The largest `size_of(work)` in a batch.
template <class Work, class SizeOf>
std::size_t largest_in(const Batch<Work>& batch, const SizeOf& size_of) {
  std::size_t largest = 0;
  for (std::size_t i = 0; i < (batch.alike() ? 1 : batch.count()); ++i) {
    largest = std::max(largest, size_of(batch[i]));
  }
  return largest;
}

/// A grid with a line for each tile's `out`.
template <class Work>
dim3 grid_for_tiles(const Batch<Work>& batch) {
  return grid_for_lines(batch.count(),
                        largest_in(batch, [](const Work& work) { return work.out.size(); }));
}

/// Sets each value of the tiles from `first` on, with a grid from `grid_for_lines`.
/// `plane_of(work, line)` gives a plane with `operator()(row, column)`.
template <class PlaneOf>
__global__ void fill_tiles(Batch<TransformWork> batch, std::size_t first, PlaneOf plane_of) {
  const TransformWork work = batch[first + blockIdx.x];
  const TileView<float>& out = work.out;
  const auto plane = plane_of(work, blockIdx.x);
  for_each_in_line(out.size(), [&](std::size_t i) {
    out.data[i] =
        plane(out.rows.first + i / out.columns.count, out.columns.first + i % out.columns.count);
  });
}

/// `normalising_factor` of each tile's samples, with a block for each.
template <class Work>
__global__ void find_factors(Batch<Work> batch, float* factors) {
  const Span<const float> samples = batch[blockIdx.x].in.values();
  float peak = 0;
  // Few blocks run, so each thread keeps many loads in flight.
  constexpr unsigned at_once = 16;
  for (std::size_t first = threadIdx.x; first < samples.size();
       first += std::size_t{at_once} * blockDim.x) {
#pragma unroll
    for (std::size_t i = 0; i < at_once; ++i) {
      peak = fmaxf(peak, fabsf(samples[min(first + i * blockDim.x, samples.size() - 1)]));
    }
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
    check_cuda(cudaMalloc(&data, std::max<std::size_t>(elements, 1) * sizeof(T)),
               "allocating a transform's table");
    data_.reset(static_cast<T*>(data));
  }

  DeviceArray(std::span<const T> values, cudaStream_t stream) : DeviceArray(values.size()) {
    upload(0, values, stream);
  }

  /// Waits for the stream, since an asynchronous copy may read `values` at any time until then.
  void upload(std::size_t at, std::span<const T> values, cudaStream_t stream) {
    upload_now(values, data() + at, stream);
  }

  [[nodiscard]] T* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* data) const { ignore_cuda(cudaFree(data)); }
  };
  std::unique_ptr<T, Free> data_;
};

}  // namespace planeflow::detail
