#pragma once

// What the kernels for long frames share: a slice of the frames, and its place in the scratch.

#include "common/cuda_support.cuh"
#include "transforms/spectrogram/cuda_frame_plans.hpp"
#include "transforms/spectrogram/cuda_paths.hpp"

namespace planeflow::detail {

/// Some frames of a batch, counted as if each tile had `frames_per_tile`.
struct FrameSlice {
  Framing framing;
  Batch<TransformWork> batch;
  Epilogue epilogue;
  std::size_t frames_per_tile;
  const Complex* table;
  Unpacking unpacking;
  /// What the transform leaves of each frame, `pitch` values apart.
  Complex* spectra;
  std::size_t pitch;
  /// Room for each frame's samples, and later for its strengths.
  float* spare;
  /// Where each frame's samples lie, and what the first pass has yet to take from them.
  FilteredEntry* runs;
  /// Whether the first pass can do that.
  bool subtracts;
  std::size_t first_frame = 0;
  unsigned frames = 0;

  [[nodiscard]] __device__ std::size_t tile(unsigned frame) const {
    return (first_frame + frame) / frames_per_tile;
  }
  /// Counted from the tile's first.
  [[nodiscard]] __device__ std::size_t column(unsigned frame) const {
    return (first_frame + frame) % frames_per_tile;
  }
  [[nodiscard]] __device__ std::size_t start(const TransformWork& work, unsigned frame) const {
    return framing.start(work.out.columns.first + column(frame));
  }
};

/// Before the transform: fills in `runs`, and stages the samples that cannot be used where they
/// lie.
void locate_long_frames(const FrameSlice& slice, cudaStream_t stream);

/// After it: turns the spectra into the planes' rows. Mels have `bands` and `weights` on the GPU.
void store_long_frames(const FrameJob& job, const FrameSlice& slice, const Band* bands,
                       const float* weights);

}  // namespace planeflow::detail
