#pragma once

// The spectrogram's mathematics, for both back ends.

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <planeflow/spectrogram.hpp>

#include "common/complex.hpp"

namespace planeflow::detail {

struct Framing {
  std::size_t size = 0;
  std::size_t hop = 0;
  bool magnitude = false;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t bins() const { return size / 2 + 1; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t frames(std::size_t length) const {
    return 1 + (length - size % 2) / hop;
  }

  /// Where a frame's first sample lies. Before the signal's start this wraps to beyond its end.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t start(std::size_t frame) const {
    return frame * hop - size / 2;
  }

  /// The samples that these frames have of a signal.
  [[nodiscard]] Interval samples(Interval columns, std::size_t length) const {
    return Interval{columns.first * hop, (columns.count - 1) * hop + 1}.widened(size / 2, length);
  }

  /// A magnitude's square may leave float32's range where the magnitude does not.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float strength(Complex z) const {
    if (!magnitude) return squared_magnitude(z);
    return static_cast<float>(sqrt(double{z.re} * z.re + double{z.im} * z.im));
  }
};

/// A mel band: `count` weights from `first_weight` on, for the bins from `first_bin` on.
struct Band {
  std::uint32_t first_bin = 0;
  std::uint32_t count = 0;
  std::uint32_t first_weight = 0;

  /// `strength_of(bin)` gives one bin of a frame.
  template <class StrengthOf>
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float sum(const float* weights,
                                                const StrengthOf& strength_of) const {
    // In stretches, so that a band of very many bins keeps float32's precision.
    double total = 0;
    for (std::uint32_t begin = 0; begin < count; begin += 64) {
      const std::uint32_t end = count - begin < 64 ? count : begin + 64;
      float part = 0;
      for (std::uint32_t i = begin; i < end; ++i)
        part += weights[first_weight + i] * strength_of(first_bin + i);
      total += part;
    }
    return static_cast<float>(total);
  }
};

struct FrameTables {
  /// The parameters have been checked.
  explicit FrameTables(const Spectrogram& parameters);

  Framing framing;
  std::vector<float> window;
  /// Empty without mels.
  std::vector<Band> bands;
  std::vector<float> weights;
  /// In Hz, where each band has its peak.
  std::vector<double> centres;
  /// The largest sum of a band's weights, and at least 1.
  double largest_gain = 1;
  /// Names these tables in a lane's state.
  std::string key;
};

void frames_on_host(const FrameTables& tables, const HostChunk& chunk, const TransformWork& work);

void frames_on_cuda(const FrameTables& tables, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch);
std::size_t frames_cuda_scratch(const Framing& framing, const ScratchRequest& request);

}  // namespace planeflow::detail
