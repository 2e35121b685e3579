#pragma once

// The frames that a block of the spectrogram's one kernel takes, and where their samples and their
// columns lie. A batch's frames are counted as if each tile had as many as the widest, and a group
// may have frames of several tiles. A round is the `at_once` frames that are transformed together.
//
// Neighbouring groups belong to neighbouring blocks, which run at the same time. So the cache lines
// of the plane are filled soon after they are begun.

#include "common/cuda_support.cuh"
#include "transforms/spectrogram/cuda_frame_plans.hpp"

namespace planeflow::detail {

struct FusedFrames {
  Framing framing;
  Batch<TransformWork> batch;
  Epilogue epilogue;
  FrameLayout layout;
  std::size_t frames_per_tile;
  /// Of every tile.
  unsigned first_row;
  unsigned rows;
  const Complex* table;
  /// Null without mels.
  const PaddedBand* bands;
  const float* weights;
  /// For filtered frames.
  SampleTeams teams;
};

/// All threads of the block call each function. Frames are counted from the block's first.
class FrameBlock {
 public:
  /// `takes_parts` is whether the kernel can load a run of which only a part exists. The threads
  /// have then met.
  __device__ __forceinline__ FrameBlock(const FusedFrames& job, bool takes_parts)
      : job_(&job), stages_(find_frames(takes_parts)) {
    prefetch(0);
  }

  [[nodiscard]] __device__ FrameEntry* entries() const {
    return reinterpret_cast<FrameEntry*>(dynamic_shared_memory() + job_->layout.entries_at);
  }
  [[nodiscard]] __device__ float* strengths(unsigned frame) const {
    const unsigned first = (frame & (job_->layout.frames - 1)) * job_->layout.pitch;
    return reinterpret_cast<float*>(dynamic_shared_memory()) + first;
  }
  [[nodiscard]] __device__ Complex* ffts() const {
    return reinterpret_cast<Complex*>(dynamic_shared_memory() + job_->layout.ffts_at);
  }

  /// Whether any of its frames has no run.
  [[nodiscard]] __device__ bool stages() const { return stages_; }

  /// Of all its groups.
  [[nodiscard]] __device__ unsigned count() const {
    return job_->layout.groups * job_->layout.frames;
  }

  /// Asks for the samples that the frames of this round do not share with the frame before.
  __device__ __forceinline__ void prefetch([[maybe_unused]] unsigned first) const {
#ifdef __CUDA_ARCH__
    if (first >= count()) return;
    const float* run = source(first + (threadIdx.x & (job_->layout.at_once - 1)));
    if (run == nullptr) return;
    // Where only a part exists, the rest may be any address, which a prefetch ignores.
    const auto end = static_cast<unsigned>(job_->framing.window);
    // A group's first frame follows none of this block.
    const bool is_first =
        ((first | (threadIdx.x & (job_->layout.at_once - 1))) & (job_->layout.frames - 1)) == 0;
    const auto fresh =
        is_first ? end : static_cast<unsigned>(min(job_->framing.hop, job_->framing.window));
    const int bits = __ffs(static_cast<int>(job_->layout.at_once)) - 1;
#pragma unroll 1
    for (unsigned i = 32 * (threadIdx.x >> bits); i < fresh; i += 32 * max(blockDim.x >> bits, 1U))
      asm volatile("prefetch.global.L2 [%0];" : : "l"(run + (end - 1 - i)));
#endif
  }

  struct Place {
    std::size_t tile;
    /// Counted from the tile's first.
    std::size_t column;
  };

  /// Only if the frames are filtered.
  [[nodiscard]] __device__ FilteredEntry* filtered() const {
    return reinterpret_cast<FilteredEntry*>(entries() + count());
  }
  /// Where the samples under a frame's window lie, or null.
  [[nodiscard]] __device__ const float* source(unsigned frame) const {
    return job_->framing.filters() ? filtered()[frame].run : entries()[frame].run;
  }
  /// The tile may lie beyond the last.
  [[nodiscard]] __device__ Place place_of(unsigned frame) const {
    const unsigned in_group = frame & (job_->layout.frames - 1);
    const std::size_t in_batch = std::size_t{frame - in_group} * gridDim.x +
                                 std::size_t{blockIdx.x} * job_->layout.frames + in_group;
    const std::size_t tile = in_batch / job_->frames_per_tile;
    return {tile, in_batch - tile * job_->frames_per_tile};
  }
  [[nodiscard]] __device__ std::size_t start(const TransformWork& work, const Place& place) const {
    return job_->framing.start(work.out.columns.first + place.column);
  }

  /// The first group from this frame on that has a frame of a tile, or else `count()`.
  [[nodiscard]] __device__ __forceinline__ unsigned group_from(unsigned first) const {
#pragma unroll 1
    for (; first < count(); first += job_->layout.frames) {
      if (entries()[first].to != nullptr || entries()[first].width < job_->layout.frames) break;
    }
    return first;
  }

 private:
  __device__ __forceinline__ void find_run(const Samples& in, std::size_t start, bool takes_parts,
                                           FrameEntry& entry) const {
    const Framing& framing = job_->framing;
    const auto size =
        static_cast<std::ptrdiff_t>(framing.filters() ? framing.window : framing.size);
    const auto offset = static_cast<std::ptrdiff_t>(start - in.held.first);
    const std::ptrdiff_t first = max(-offset, std::ptrdiff_t{0});
    const std::ptrdiff_t end = min(static_cast<std::ptrdiff_t>(in.held.count) - offset, size);
    const bool lacks_zeros = framing.edge == Edge::zeros ||
                             (first == 0 && end >= static_cast<std::ptrdiff_t>(framing.window));
    if (end - first < size && !(takes_parts && lacks_zeros && !framing.filters() && first < end))
      return;
    entry.run = in.data + offset;
    entry.first = static_cast<unsigned>(first);
    entry.count = static_cast<unsigned>(end - first);
  }

  /// Sets the entries, and returns whether any frame has no run.
  [[nodiscard]] __device__ __forceinline__ bool find_frames(bool takes_parts) const {
    const Framing& framing = job_->framing;
    bool stages = false;
#pragma unroll 1
    for (unsigned frame = threadIdx.x; frame < count(); frame += blockDim.x) {
      const Place place = place_of(frame);
      const TransformWork work = job_->batch[min(place.tile, job_->batch.count() - 1)];
      FrameEntry entry{.width = ~0U};
      if (place.tile < job_->batch.count()) {
        entry.width = static_cast<unsigned>(job_->frames_per_tile - place.column);
        if (place.column < work.out.columns.count) {
          entry = {.to = work.out.data + place.column,
                   .width = static_cast<unsigned>(work.out.columns.count)};
          find_run(work.in, start(work, place), takes_parts, entry);
        }
      }
      if (framing.filters()) {
        filtered()[frame] = {entry.run, {}};
        entry = {.to = entry.to, .width = entry.width};
      }
      stages |= entry.run == nullptr;
      entries()[frame] = entry;
      // A band's last four may reach beyond the last bin.
      if (frame < job_->layout.frames)
        reinterpret_cast<float4*>(strengths(frame))[(framing.bins() - 1) / 4] = {};
    }
    return __syncthreads_or(stages) != 0;
  }

  const FusedFrames* job_;
  bool stages_;
};

}  // namespace planeflow::detail
