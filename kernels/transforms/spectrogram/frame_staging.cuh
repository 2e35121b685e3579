#pragma once

// How a block of the spectrogram's one kernel puts samples into its shared memory, for frames that
// are filtered or that reach beyond their signal.

#include "transforms/spectrogram/frame_block.cuh"
#include "transforms/spectrogram/frame_samples.cuh"

namespace planeflow::detail {

/// All threads of the block call each function.
class FrameStaging {
 public:
  __device__ FrameStaging(const FusedFrames& job, const FrameBlock& block)
      : job_(&job), block_(&block) {}

  /// For the round's frames that have no run, sets sample `i` below `end` at
  /// `memory.first_of(frame - first)[memory.place_of(i)]`. The threads have then met.
  template <class Memory>
  __device__ __forceinline__ void stage(unsigned first, unsigned end, const Memory& memory) const {
    const bool filters = job_->framing.filters();
    if (filters) filter(first, end, memory);
    // Warps take short frames side by side.
    const bool by_warps = end <= 1024 && job_->layout.at_once > 2;
    const Worker worker = by_warps ? Worker{threadIdx.x % 32, 32} : Worker{threadIdx.x, blockDim.x};
#pragma unroll 1
    for (unsigned frame = by_warps ? threadIdx.x / 32 : 0; frame < job_->layout.at_once;
         frame += by_warps ? blockDim.x / 32 : 1) {
      if (block_->source(first + frame) != nullptr ||
          block_->entries()[first + frame].to == nullptr)
        continue;
      const FrameBlock::Place place = block_->place_of(first + frame);
      const TransformWork work = job_->batch[place.tile];
      const FrameSamples samples(job_->framing, work.in, block_->start(work, place));
      double sum = 0;
      if (job_->framing.remove_dc) {
        sum = samples.sum(worker);
        sum = by_warps ? warp_sum(sum) : block_sum(sum);
      }
      float* to = memory.first_of(frame);
      samples.visit(worker, end, sum,
                    [&](unsigned i, float sample) { to[memory.place_of(i)] = sample; });
    }
    __syncthreads();
  }

 private:
  /// A few threads add up each frame, with many loads in flight. The threads have then met.
  __device__ __forceinline__ void find_means(unsigned first) const {
    constexpr unsigned loads = 16;
    const auto window = static_cast<unsigned>(job_->framing.window);
    const unsigned bits = window <= 1024 ? 3 : 5;
    const unsigned lane = threadIdx.x & ((1U << bits) - 1);
#pragma unroll 1
    for (unsigned done = 0; done < job_->layout.at_once; done += blockDim.x >> bits) {
      const unsigned frame = done + (threadIdx.x >> bits);
      const float* run =
          frame < job_->layout.at_once ? block_->filtered()[first + frame].run : nullptr;
      double sum = 0;
#pragma unroll 1
      for (unsigned i = lane; run != nullptr && i < window; i += loads << bits) {
        float x[loads];
#pragma unroll
        for (unsigned j = 0; j < loads; ++j)
          x[j] = i + (j << bits) < window ? load_constant(run + i + (j << bits)) : 0;
#pragma unroll
        for (unsigned j = 0; j < loads; j += 2) sum += double{x[j]} + x[j + 1];
      }
#pragma unroll 1
      for (int step = 1; step < 1 << bits; step *= 2) sum += __shfl_xor_sync(~0U, sum, step);
      if (run != nullptr && lane == 0)
        block_->filtered()[first + frame].mean = split_mean(job_->framing.mean(sum));
    }
    __syncthreads();
  }

  /// Stages the round's filtered frames whose windows lie in the signal. A thread finds the places
  /// of its samples once for all of its frames.
  template <class Memory>
  __device__ __forceinline__ void filter(unsigned first, unsigned end, const Memory& memory) const {
    constexpr unsigned each = SampleTeams::each;
    if (job_->framing.remove_dc) find_means(first);
    const SampleTeams& teams = job_->teams;
    const auto window = static_cast<unsigned>(job_->framing.window);
    const float kept = kept_share(job_->framing);
#pragma unroll 1
    for (unsigned item = threadIdx.x; item < teams.items(); item += blockDim.x) {
      const auto own = teams.team.divide(item);
      unsigned samples[each];
      unsigned places[each];
#pragma unroll
      for (unsigned i = 0; i < each; ++i) {
        samples[i] = teams.sample(own.remainder, i, end);
        places[i] = memory.place_of(samples[i]);
      }
#pragma unroll 1
      for (unsigned frame = own.quotient; frame < job_->layout.at_once; frame += teams.sets) {
        const FilteredEntry entry = block_->filtered()[first + frame];
        if (entry.run == nullptr) continue;
        float x[each];
#pragma unroll
        for (unsigned i = 0; i < each; ++i) {
          // What lies beyond the window only has to be finite.
          const float* from = entry.run + min(samples[i], window - 1);
          x[i] = filtered_sample(load_constant(from),
                                 load_constant(samples[i] > 0 ? from - 1 : from), entry.mean, kept);
        }
        float* to = memory.first_of(frame);
#pragma unroll
        for (unsigned i = 0; i < each; ++i) to[places[i]] = x[i];
      }
    }
  }

  const FusedFrames* job_;
  const FrameBlock* block_;
};

}  // namespace planeflow::detail
