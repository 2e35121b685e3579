#pragma once

// The two ways in which a GPU makes a spectrogram of real samples.

#include "transforms/spectrogram/cuda_frame_choice.hpp"

namespace planeflow::detail {

struct FrameJob {
  const FrameTables& tables;
  FrameMethod method;
  /// The most that the GPU gives a block.
  std::size_t shared_bytes;
  const Epilogue& epilogue;
  const CudaChunk& chunk;
  const Batch<TransformWork>& batch;
  /// The frames of the widest tile.
  std::size_t widest;
};

void frames_in_one_kernel(const FrameJob& job);

void frames_through_scratch(const FrameJob& job, Span<std::byte> scratch);
std::size_t frame_scratch_bytes(const Framing& framing, const ScratchRequest& request);

}  // namespace planeflow::detail
