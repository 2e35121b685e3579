#include "common/cuda_support.cuh"
#include "stored/means.hpp"

namespace planeflow::detail {
namespace {

constexpr unsigned averaged_by_a_thread = mean_stretch / block_threads;
using StretchSamples = float[averaged_by_a_thread];

/// This thread's part, of a stretch of `count` samples beyond which it has zeros.
__device__ float energy_of_stretch(const StretchSamples& samples, unsigned count) {
  float sum = 0;
  for (const float sample : samples) sum += sample;
  const float offset = block_sum(sum) / static_cast<float>(count);
  float energy = 0;
#pragma unroll
  for (unsigned i = 0; i < averaged_by_a_thread; ++i) {
    if (threadIdx.x + i * block_threads < count)
      energy = fmaf(samples[i] - offset, samples[i] - offset, energy);
  }
  return energy;
}

/// `blockIdx.x` is the work.
__global__ void __launch_bounds__(block_threads) average_rows(RowMean* works) {
  const RowMean work{works[blockIdx.x].from, works[blockIdx.x].rows, works[blockIdx.x].count,
                     works[blockIdx.x].to};
  float of_mean = 0;
  float of_rows = 0;
  for (std::size_t first = blockIdx.y * mean_stretch; first < work.count;
       first += gridDim.y * mean_stretch) {
    const auto count = static_cast<unsigned>(min(work.count - first, std::size_t{mean_stretch}));
    double sums[averaged_by_a_thread]{};
    StretchSamples samples;
    for (std::size_t row = 0; row < work.rows; ++row) {
#pragma unroll
      for (unsigned i = 0, at = threadIdx.x; i < averaged_by_a_thread; ++i, at += block_threads) {
        samples[i] = at < count ? work.from[row * work.count + first + at] : 0;
        sums[i] += samples[i];
      }
      of_rows += energy_of_stretch(samples, count);
    }
#pragma unroll
    for (unsigned i = 0, at = threadIdx.x; i < averaged_by_a_thread; ++i, at += block_threads) {
      samples[i] = static_cast<float>(sums[i] / static_cast<double>(work.rows));
      if (at < count) work.to[first + at] = samples[i];
    }
    of_mean += energy_of_stretch(samples, count);
  }
  of_mean = block_sum(of_mean);
  of_rows = block_sum(of_rows);
  if (threadIdx.x > 0) return;
  atomicAdd(&works[blockIdx.x].of_mean, of_mean);
  atomicAdd(&works[blockIdx.x].of_rows, of_rows);
}

}  // namespace

void take_means(const CudaChunk& chunk, std::span<RowMean> works, RowMean* table) {
  check_cuda(cudaMemcpyAsync(table, works.data(), works.size_bytes(), cudaMemcpyHostToDevice,
                             chunk.stream),
             "uploading the table of means");
  const std::size_t longest = std::ranges::max(works, {}, &RowMean::count).count;
  average_rows<<<grid_for_lines(works.size(), divide_up(longest, 4)), block_threads, 0,
                 chunk.stream>>>(table);
  download_now(table, works, chunk.stream);
}

}  // namespace planeflow::detail
