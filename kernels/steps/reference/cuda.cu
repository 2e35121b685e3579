#include <bit>

#include "common/cuda_support.cuh"
#include "steps/reference/reference.hpp"

namespace planeflow::detail {
namespace {

/// What every GPU gives a block without being asked, less the block's own arrays.
constexpr std::size_t floats_for_columns = 47 * KiB / sizeof(float);
constexpr unsigned most_median_columns = 32;

/// A block takes 32 columns at a time, and each warp adds up some of their rows.
__global__ void __launch_bounds__(block_threads) subtract_column_means(Batch<StepWork> batch) {
  constexpr unsigned warps = block_threads / 32;
  __shared__ double sums[warps][32];
  const StepWork work = batch[blockIdx.x];
  const std::size_t width = work.in.width();
  const std::size_t rows = work.in.rows.count;
  const unsigned lane = threadIdx.x % 32;
  for (std::size_t first = std::size_t{blockIdx.y} * 32; first < width;
       first += std::size_t{gridDim.y} * 32) {
    const std::size_t column = min(first + lane, width - 1);
    double sum = 0;
#pragma unroll 4
    for (std::size_t row = threadIdx.x / 32; row < rows; row += warps)
      sum += work.in.data[row * width + column];
    __syncthreads();
    sums[threadIdx.x / 32][lane] = sum;
    __syncthreads();
    sum = 0;
    for (const auto& of_warp : sums) sum += of_warp[lane];
    const double mean = sum / static_cast<double>(rows);
#pragma unroll 4
    for (std::size_t row = threadIdx.x / 32; row < rows && first + lane < width; row += warps)
      work.out.data[row * width + column] =
          static_cast<float>(work.in.data[row * width + column] - mean);
  }
}

__device__ unsigned warp_count(unsigned own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0U, own);
#else
  return warp_reduce(own, [](unsigned a, unsigned b) { return a + b; });
#endif
}

/// The lower middle value of a column, and half the way to the upper one, by a whole warp.
/// `for_each_value(use)` calls `use` with the thread's share of the values, and infinity for any
/// that it lacks.
template <class ForEachValue>
__device__ __forceinline__ float2 warp_median(unsigned rows, const ForEachValue& for_each_value) {
  const unsigned rank = (rows - 1) / 2;
  // The wanted value is among those that have `below` values under them, and fewer than `until`.
  unsigned key = 0;
  unsigned below = 0;
  unsigned until = rows;
  for (unsigned bit = 0x80000000U; bit > 0 && until - below > 1; bit /= 2) {
    const float bound = ExtremeKeys::value_of(key | bit);
    unsigned own = 0;
    for_each_value([&](float value) { own += value < bound ? 1 : 0; });
    const unsigned count = warp_count(own);
    if (count <= rank) key |= bit;
    (count <= rank ? below : until) = count;
  }
  const auto least = [](float a, float b) { return fminf(a, b); };
  const float bound = key == 0 ? -INFINITY : ExtremeKeys::value_of(key);
  float lower = INFINITY;
  bool has_nan = false;
  for_each_value([&](float value) {
    if (!(value < bound)) lower = fminf(lower, value);
    has_nan |= value != value;
  });
  if (__any_sync(~0U, has_nan) != 0) return {NAN, 0};
  lower = warp_reduce(lower, least);
  if (until > rows / 2) return {lower, 0};
  float upper = INFINITY;
  for_each_value([&](float value) { upper = value > lower ? fminf(upper, value) : upper; });
  return {lower, (warp_reduce(upper, least) - lower) / 2};
}

template <unsigned registers>
__device__ __forceinline__ float2 median_in_registers(const float* column, unsigned pitch,
                                                      unsigned rows) {
  float values[registers];
#pragma unroll
  for (unsigned i = 0; i < registers; ++i) {
    const unsigned row = threadIdx.x % 32 + 32 * i;
    const unsigned at = row * pitch;
    values[i] = row < rows ? column[at] : INFINITY;
  }
  return warp_median(rows, [&](const auto& use) {
#pragma unroll
    for (const float value : values) use(value);
  });
}

__device__ float2 median_in_memory(const float* column, std::size_t pitch, unsigned rows) {
  return warp_median(rows, [&](const auto& use) {
#pragma unroll 4
    for (unsigned row = threadIdx.x % 32; row < rows; row += 32) use(column[row * pitch]);
  });
}

/// A block takes `columns` columns at a time, a power of two. If `is_copied`, they fit its shared
/// memory. Each warp finds the medians of some.
__global__ void __launch_bounds__(block_threads)
    subtract_column_medians(Batch<StepWork> batch, unsigned columns, bool is_copied) {
  extern __shared__ float copy[];
  __shared__ float2 medians[most_median_columns];
  const StepWork work = batch[blockIdx.x];
  const std::size_t width = work.in.width();
  const auto rows = static_cast<unsigned>(work.in.rows.count);
  const unsigned pitch = columns + 1;
  const unsigned own = threadIdx.x & (columns - 1);
  const unsigned row_step = block_threads / columns;
  for (std::size_t first = std::size_t{blockIdx.y} * columns; first < width;
       first += std::size_t{gridDim.y} * columns) {
    const bool is_inside = first + own < width;
    const float* __restrict__ in = work.in.data + first;
    if (is_copied && is_inside) {
#pragma unroll 8
      for (unsigned row = threadIdx.x / columns; row < rows; row += row_step)
        copy[row * pitch + own] = in[row * width + own];
    }
    __syncthreads();
    for (unsigned column = threadIdx.x / 32; column < columns && first + column < width;
         column += block_threads / 32) {
      const float2 median = !is_copied    ? median_in_memory(in + column, width, rows)
                            : rows <= 128 ? median_in_registers<4>(copy + column, pitch, rows)
                            : rows <= 384 ? median_in_registers<12>(copy + column, pitch, rows)
                                          : median_in_memory(copy + column, pitch, rows);
      if (threadIdx.x % 32 == 0) medians[column] = median;
    }
    __syncthreads();
    if (is_inside) {
      const float2 median = medians[own];
#pragma unroll 8
      for (unsigned row = threadIdx.x / columns; row < rows; row += row_step) {
        const float value = is_copied ? copy[row * pitch + own] : in[row * width + own];
        work.out.data[row * width + first + own] = (value - median.x) - median.y;
      }
    }
  }
}

}  // namespace

void subtract_reference_on_cuda(Reference::Kind kind, const CudaChunk& chunk,
                                const Batch<StepWork>& batch) {
  const std::size_t width = largest_in(batch, [](const StepWork& work) { return work.in.width(); });
  const auto grid = [&](std::size_t columns) {
    return dim3(static_cast<unsigned>(batch.count()),
                static_cast<unsigned>(std::min<std::size_t>(divide_up(width, columns), 65535)));
  };
  if (kind == Reference::Kind::mean) {
    subtract_column_means<<<grid(32), block_threads, 0, chunk.stream>>>(batch);
    return;
  }
  const std::size_t rows =
      largest_in(batch, [](const StepWork& work) { return work.in.rows.count; });
  const std::size_t fitting = floats_for_columns / rows;
  const bool is_copied = fitting >= 2;
  const std::size_t columns =
      is_copied ? std::bit_floor(std::min<std::size_t>(fitting - 1, most_median_columns))
                : most_median_columns;
  const std::size_t bytes = is_copied ? rows * (columns + 1) * sizeof(float) : 0;
  subtract_column_medians<<<grid(columns), block_threads, bytes, chunk.stream>>>(
      batch, static_cast<unsigned>(columns), is_copied);
}

}  // namespace planeflow::detail
