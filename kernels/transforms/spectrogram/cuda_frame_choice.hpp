#pragma once

// Which of the ways to transform frames of one size should be quickest. The estimates are fitted to
// times on an H200, and decide only the speed. Nothing here calls a device.

#include "transforms/spectrogram/cuda_frame_plans.hpp"

namespace planeflow::detail {

enum class FrameMethod {
  /// In one kernel.
  mixed_radix,
  chirp,
  /// Through the scratch.
  long_chirp,
  cufft,
};

/// `shared_bytes` is the most that the GPU gives a block. A size that takes one kernel with
/// `least_shared_bytes` does so on every GPU.
FrameMethod frame_method(const Framing& framing, bool has_mels, std::size_t shared_bytes);
inline bool is_one_kernel(FrameMethod method) {
  return method == FrameMethod::mixed_radix || method == FrameMethod::chirp;
}

struct MixedRadixChoice {
  MixedRadixChoice(const FrameRadices& passes, const FrameLayout& of_block)
      : radices(passes), layout(of_block) {}

  FrameRadices radices;
  FrameLayout layout;
};

/// Each is for a size of its method.
MixedRadixChoice choose_mixed_radix(const FrameTables& tables, std::size_t shared_bytes);
FrameLayout chirp_layout(const Framing& framing, std::size_t shared_bytes);

/// The first pass before cuFFT is direct unless it has one of these radices.
using CompiledBeforeCufft = Radices<16, 32>;
unsigned radix_before_cufft(std::size_t size);

}  // namespace planeflow::detail
