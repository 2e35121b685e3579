#include "common/cuda_support.cuh"
#include "steps/resample/interpolation.hpp"

namespace planeflow::detail {
namespace {

/// A thread makes so many samples. They lie whole periods apart, if those are short enough, and
/// then have the same weights.
constexpr unsigned samples_per_thread = 32;
constexpr std::size_t longest_shared_period = 8192;

/// `blockIdx.x` is a line, as if each tile had `lines`.
struct ResampledLines {
  ConvolutionForm form;
  Batch<StepWork> batch;
  unsigned lines;

  template <class Use>
  __device__ __forceinline__ void with_line(const Use& use) const {
    const StepWork work = batch[blockIdx.x / lines];
    const unsigned number = blockIdx.x % lines;
    if (number < ConvolutionForm::lines(work.out)) use(ResampledLine(form, work, number));
  }
};

/// A thread's samples lie `spacing` apart, which is `step` among the filtered values.
__global__ void __launch_bounds__(block_threads)
    interpolate_samples(const __grid_constant__ ResampledLines all, unsigned spacing, Position step,
                        const float* __restrict__ table) {
  all.with_line([&](const ResampledLine& line) {
    const Period period = all.form.period;
    for (std::size_t thread = std::size_t{blockIdx.y} * block_threads + threadIdx.x;;
         thread += std::size_t{gridDim.y} * block_threads) {
      std::size_t sample =
          line.columns.first + thread / spacing * spacing * samples_per_thread + thread % spacing;
      if (sample >= line.columns.end()) return;
      Position position = period.position(sample);
      float weights[interpolation_taps];
      interpolation_weights(table, position.rest, period.out, weights);
      for (unsigned i = 0; i < samples_per_thread && sample < line.columns.end(); ++i) {
        const float* __restrict__ values = line.values_at(position);
        float sum = 0;
        if (period.out == 1) {
          sum = __ldg(values + taps_before);
        } else {
#pragma unroll
          for (unsigned tap = 0; tap < interpolation_taps; ++tap)
            sum = fmaf(weights[tap], __ldg(values + tap), sum);
        }
        line.result(sample) = sample < line.computed ? sum : 0.0F;
        sample += spacing;
        period.advance(position, step);
        if (step.rest != 0) interpolation_weights(table, position.rest, period.out, weights);
      }
    }
  });
}

/// A warp for each result.
__global__ void __launch_bounds__(block_threads)
    correct_starts(const __grid_constant__ ResampledLines all, StartCorrection start,
                   const float* __restrict__ weights) {
  all.with_line([&](const ResampledLine& line) {
    const ConvolutionLine& in = line.filtered;
    const std::size_t end = min(start.rows, min(line.columns.end(), line.computed));
    constexpr unsigned warps = block_threads / 32;
    for (std::size_t row = line.columns.first + std::size_t{blockIdx.y} * warps + threadIdx.x / 32;
         row < end; row += std::size_t{gridDim.y} * warps) {
      const Interval own = start.weights_of(row);
      float sum = 0;
      for (std::size_t i = threadIdx.x % 32; i < min(own.count, in.held.count); i += 32)
        sum = fmaf(weights[own.first + i], in.in[i * in.in_stride], sum);
      sum = warp_reduce(sum, [](float a, float b) { return a + b; });
      if (threadIdx.x % 32 == 0) line.result(row) += sum;
    }
  });
}

struct DeviceResampler {
  DeviceArray<float> table;
  DeviceArray<float> start_weights;
};

}  // namespace

void interpolate_on_cuda(const ConvolutionForm& form, const ResamplerTables& tables,
                         const std::string& key, const CudaChunk& chunk,
                         const Batch<StepWork>& batch) {
  const auto& on_device = chunk.state<DeviceResampler>(key, [&] {
    return DeviceResampler{{interpolation_table(), chunk.stream},
                           {tables.start_weights, chunk.stream}};
  });
  const std::size_t lines =
      largest_in(batch, [](const StepWork& work) { return ConvolutionForm::lines(work.out); });
  const ResampledLines all{form, batch, static_cast<unsigned>(lines)};
  const std::size_t longest =
      largest_in(batch, [](const StepWork& work) { return work.out.columns.count; });
  const std::size_t spacing = form.period.out <= longest_shared_period
                                  ? round_up(block_threads, form.period.out)
                                  : block_threads;
  const std::size_t threads = divide_up(longest, spacing * samples_per_thread) * spacing;
  const auto grid = [&](std::size_t blocks) {
    return dim3(static_cast<unsigned>(batch.count() * lines),
                static_cast<unsigned>(std::min<std::size_t>(blocks, 65535)));
  };
  interpolate_samples<<<grid(divide_up(threads, block_threads)), block_threads, 0, chunk.stream>>>(
      all, static_cast<unsigned>(spacing), form.period.position(spacing), on_device.table.data());

  const std::size_t corrected = largest_in(batch, [&](const StepWork& work) {
    return tables.start.rows - std::min(tables.start.rows, work.out.columns.first);
  });
  if (corrected == 0) return;
  correct_starts<<<grid(divide_up(corrected, 32)), block_threads, 0, chunk.stream>>>(
      all, tables.start, on_device.start_weights.data());
}

}  // namespace planeflow::detail
