#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <planeflow/spectrogram.hpp>

namespace planeflow::detail {

/// Of a length that has been converted to samples.
inline std::size_t whole_samples(Duration length) {
  return static_cast<std::size_t>(length.amount);
}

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

/// All of them, which are none without `mels`.
struct MelBands {
  /// The parameters have been checked.
  explicit MelBands(const Spectrogram& parameters);

  std::vector<Band> bands;
  std::vector<float> weights;
  /// In Hz, where each band has its peak.
  std::vector<double> centres;
  /// The largest sum of a band's weights, and at least 1.
  double largest_gain = 1;
  /// How many bands have no bin.
  std::size_t empty = 0;
};

}  // namespace planeflow::detail
