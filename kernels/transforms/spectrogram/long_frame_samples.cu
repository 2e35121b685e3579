// Gives each long frame one run of samples.

#include "transforms/spectrogram/frame_samples.cuh"
#include "transforms/spectrogram/frame_slice.cuh"

namespace planeflow::detail {
namespace {

/// A long window has only one block, so each thread keeps many loads in flight, here and below.
__device__ Complex mean_of_window(const Framing& framing, const float* __restrict__ samples,
                                  Worker worker) {
  if (!framing.remove_dc) return {};
  double sum = 0;
#pragma unroll 16
  for (unsigned i = worker.index; i < static_cast<unsigned>(framing.window); i += worker.count)
    sum += samples[i];
  return split_mean(framing.mean(block_sum(sum)));
}

/// Filters a window that is held as it lies.
__device__ void stage_held_window(const Framing& framing, const float* __restrict__ samples,
                                  Complex mean, Worker worker, float* __restrict__ staged) {
  const auto count = static_cast<unsigned>(framing.window);
  const float kept = kept_share(framing);
#pragma unroll 8
  for (unsigned i = worker.index; i < count; i += worker.count)
    staged[i] = filtered_sample(samples[i], samples[i > 0 ? i - 1 : 0], mean, kept);
  for (unsigned i = count + worker.index; i < framing.size; i += worker.count) staged[i] = 0;
}

/// Finds where the samples of frame `blockIdx.x` lie, and stages them if they do not.
__global__ void __launch_bounds__(1024) stage_frames(const __grid_constant__ FrameSlice slice) {
  const Framing& framing = slice.framing;
  const TransformWork work = slice.batch[slice.tile(blockIdx.x)];
  const std::size_t start = slice.start(work, blockIdx.x);
  const Worker worker{blockIdx.y * blockDim.x + threadIdx.x, gridDim.y * blockDim.x};
  const float* held = held_run(work.in, start, framing.window);
  const Complex mean = held != nullptr ? mean_of_window(framing, held, worker) : Complex{};
  const bool is_plain = framing.preemphasis == 0 && (slice.subtracts || !framing.remove_dc);
  const float* run = is_plain ? held_run(work.in, start, framing.size) : nullptr;
  float* staged = slice.spare + blockIdx.x * framing.size;
  if (worker.index == 0)
    slice.runs[blockIdx.x] = run != nullptr ? FilteredEntry{run, mean} : FilteredEntry{staged, {}};
  if (run != nullptr) return;
  if (held != nullptr && framing.filters())
    return stage_held_window(framing, held, mean, worker, staged);
  const FrameSamples samples(framing, work.in, start);
  const double sum = framing.remove_dc ? block_sum(samples.sum(worker)) : 0;
  samples.visit(worker, static_cast<unsigned>(framing.size), sum,
                [&](unsigned i, float sample) { staged[i] = sample; });
}

}  // namespace

void locate_long_frames(const FrameSlice& slice, cudaStream_t stream) {
  // A frame that loses its mean has one block, which first adds up its samples.
  const bool sums = slice.framing.remove_dc;
  const dim3 grid = grid_for_lines(slice.frames, sums ? 1 : divide_up(slice.framing.size, 16));
  stage_frames<<<grid, sums ? 1024 : block_threads, 0, stream>>>(slice);
}

}  // namespace planeflow::detail
