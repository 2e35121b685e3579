#pragma once

// How a block of the spectrogram's one kernel stores its frames' strengths or their mel bands, and
// finds each tile's peak.

#include "transforms/spectrogram/frame_block.cuh"
#include "transforms/spectrogram/strengths.cuh"

namespace planeflow::detail {

/// All threads of the block call each function.
class FrameRows {
 public:
  __device__ FrameRows(const FusedFrames& job, const FrameBlock& block)
      : job_(&job), block_(&block) {}

  /// Ends the round that begins with the frame `done`, in which the threads have met before they
  /// set its strengths. If that completes a group, it is stored. Returns the next round's first
  /// frame.
  [[nodiscard]] __device__ __forceinline__ unsigned end_round(unsigned done) const {
    __syncthreads();
    const unsigned end = done + job_->layout.at_once;
    if ((end & (job_->layout.frames - 1)) != 0) return end;
    if (job_->bands != nullptr && job_->layout.frames == 64) {
      store_narrow_bands(end - 64);
      return block_->group_from(end);
    }
#pragma unroll 1
    for (unsigned first = end - job_->layout.frames; first < end; first += 32) {
      if (job_->bands != nullptr) {
        store_bands(first);
      } else {
        store_bins(first);
      }
    }
    return block_->group_from(end);
  }

  /// After the last round.
  __device__ __forceinline__ void raise_tiles() const {
    if (job_->epilogue.keys == nullptr) return;
    __syncthreads();
#pragma unroll 1
    for (unsigned first = threadIdx.x / 32 * 32; first < block_->count(); first += blockDim.x) {
      const unsigned frame = min(first + threadIdx.x % 32, block_->count() - 1);
      raise_peaks(job_->epilogue.keys, min(block_->place_of(frame).tile, job_->batch.count() - 1),
                  __uint_as_float(block_->entries()[frame].peak));
    }
  }

 private:
  /// Where a thread stores the bands of one frame.
  struct BandColumn {
    float* to = nullptr;
    std::size_t step = 0;
    /// 0 if it has no such frame.
    unsigned rows = 0;
    float peak = 0;
  };

  /// A peak is never negative, so its bits rise with it.
  __device__ __forceinline__ void raise_frame(unsigned frame, float peak) const {
    if (job_->epilogue.keys != nullptr)
      atomicMax(&block_->entries()[frame].peak, __float_as_uint(peak));
  }

  /// Up to 32 frames. Neighbouring threads take neighbouring ones, which lie side by side in the
  /// plane.
  __device__ __forceinline__ void store_bins(unsigned first) const {
    const unsigned across = min(job_->layout.frames, 32U);
    const int bits = __ffs(static_cast<int>(across)) - 1;
    const Worker worker{threadIdx.x >> bits, blockDim.x >> bits};
    const unsigned frame = first + (threadIdx.x & (across - 1));
    float* const column = block_->entries()[frame].to;
    if (column == nullptr) return;
    const std::size_t width = block_->entries()[frame].width;
    const float* bins = block_->strengths(frame) + job_->first_row;
    float peak = 0;
    // Fours of a frame's bins are loaded without bank conflicts.
    const bool is_plain = job_->first_row % 4 == 0 && !job_->epilogue.map.changes();
    const unsigned in_fours = is_plain ? job_->rows / 4 * 4 : 0;
    float* to = column + 4 * width * worker.index;
#pragma unroll 2
    for (unsigned row = 4 * worker.index; row < in_fours; row += 4 * worker.count) {
      const auto four = *reinterpret_cast<const float4*>(bins + row);
      peak = fmaxf(fmaxf(peak, fmaxf(four.x, four.y)), fmaxf(four.z, four.w));
      store_global(to, four.x);
      store_global(to + width, four.y);
      store_global(to + 2 * width, four.z);
      store_global(to + 3 * width, four.w);
      to += 4 * width * worker.count;
    }
#pragma unroll 2
    for (unsigned row = in_fours + worker.index; row < job_->rows; row += worker.count) {
      peak = fmaxf(peak, bins[row]);
      store_global(column + row * width, job_->epilogue.map(bins[row]));
    }
    raise_frame(frame, peak);
  }

  /// Adds the sums of the threads `distance` apart. The lower keeps that of `low`.
  __device__ __forceinline__ static float add_across(float low, float high, unsigned distance) {
    const bool is_high = (threadIdx.x & distance) != 0;
    return (is_high ? high : low) +
           __shfl_xor_sync(~0U, is_high ? low : high, static_cast<int>(distance));
  }

  /// Up to 32 frames. Eight threads share a band, and each sums four frames. Of fewer frames, each
  /// sums only every `split`th four of bins. Thread `lane` ends with the frames `lane + 8 * i`.
  __device__ __forceinline__ void store_bands(unsigned first) const {
    constexpr unsigned lanes = PaddedBands::lanes;
    const unsigned frames = min(job_->layout.frames, 32U);
    const unsigned split = frames >= 32 ? 1 : frames == 16 ? 2 : frames == 8 ? 4 : 8;
    const unsigned lane = threadIdx.x % lanes;
    const Worker part{lane & (split - 1), split};
    // From the widest band down, so that the last turn is the shortest. Below row 0, which wraps
    // around, a thread sums that row again and stores nothing.
    const unsigned step = blockDim.x / lanes;
    unsigned row = job_->rows - 1 - threadIdx.x / lanes;
    const PaddedBand* bands = job_->bands + job_->first_row;
    const float* bins[4];
    BandColumn columns[4];
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned near = i & (split - 1);
      bins[i] = block_->strengths(first + lane - part.index + near + (i - near) * frames / 4);
      if (lane + lanes * i >= frames) continue;
      const FrameEntry& entry = block_->entries()[first + lane + lanes * i];
      if (entry.to != nullptr && row < job_->rows)
        columns[i] = {entry.to + std::size_t{row} * entry.width, std::size_t{step} * entry.width,
                      job_->rows};
    }
    const bool maps = job_->epilogue.map.changes();
    PaddedBand band = load_band(bands, row);
#pragma unroll 1
    for (unsigned done = threadIdx.x / 32 * (32 / lanes); done < job_->rows;
         done += step, row -= step) {
      const PaddedBand next = load_band(bands, row - step);
      float sums[4]{};
      add_band(band, job_->weights, bins, part, sums);
      band = next;
      if (split > 1) {
        sums[0] = add_across(sums[0], sums[1], 1);
        sums[1] = add_across(sums[2], sums[3], 1);
      }
      if (split > 2) sums[0] = add_across(sums[0], sums[1], 2);
      if (split > 4) sums[0] += __shfl_xor_sync(~0U, sums[0], 4);
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) columns[i].peak = fmaxf(columns[i].peak, sums[i]);
      if (maps) {
#pragma unroll
        for (unsigned i = 0; i < 4; ++i) {
          if (lanes * i < frames) sums[i] = job_->epilogue.map(sums[i]);
        }
      }
#pragma unroll
      for (unsigned i = 0; i < 4; ++i) {
        if (row < columns[i].rows) store_global(columns[i].to, sums[i]);
        columns[i].to -= columns[i].step;
      }
    }
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      if (columns[i].rows > 0) raise_frame(first + lane + lanes * i, columns[i].peak);
    }
  }

  /// 64 frames, which only tiny ones come in. Their few bands would not repay the sharing above, so
  /// a warp has a band, and a thread two frames.
  __device__ __forceinline__ void store_narrow_bands(unsigned first) const {
    const unsigned frames[]{first + threadIdx.x % 32, first + threadIdx.x % 32 + 32};
    const float* const bins[]{block_->strengths(frames[0]), block_->strengths(frames[1])};
    const FrameEntry* entries = block_->entries();
    float* const to[]{entries[frames[0]].to, entries[frames[1]].to};
    const unsigned widths[]{entries[frames[0]].width, entries[frames[1]].width};
    const PaddedBand* bands = job_->bands + job_->first_row;
    const bool maps = job_->epilogue.map.changes();
    float peaks[2]{};
    unsigned row = job_->rows - 1 - threadIdx.x / 32;
    PaddedBand band = load_band(bands, row);
#pragma unroll 1
    for (; row < job_->rows; row -= blockDim.x / 32) {
      const PaddedBand next = load_band(bands, row - blockDim.x / 32);
      float sums[2]{};
      add_band(band, job_->weights, bins, {0, 1}, sums);
      band = next;
#pragma unroll
      for (unsigned i = 0; i < 2; ++i) peaks[i] = fmaxf(peaks[i], sums[i]);
      if (maps) {
#pragma unroll
        for (float& sum : sums) sum = job_->epilogue.map(sum);
      }
#pragma unroll
      for (unsigned i = 0; i < 2; ++i) {
        if (to[i] != nullptr) store_global(to[i] + std::size_t{row} * widths[i], sums[i]);
      }
    }
#pragma unroll
    for (unsigned i = 0; i < 2; ++i) {
      if (to[i] != nullptr) raise_frame(frames[i], peaks[i]);
    }
  }

  __device__ __forceinline__ static PaddedBand load_band(const PaddedBand* bands, unsigned row) {
    const uint4 all = __ldg(reinterpret_cast<const uint4*>(bands + max(static_cast<int>(row), 0)));
    return {all.x, all.y, all.z};
  }

  /// Of a pointer that was kept in shared memory, the compiler cannot tell that it leads out of it.
  __device__ __forceinline__ static void store_global(float* to, float value) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(to));
#endif
    *to = value;
  }

  const FusedFrames* job_;
  const FrameBlock* block_;
};

}  // namespace planeflow::detail
