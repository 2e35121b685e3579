#pragma once

// The host's loops over a tile's samples and values, before and after the links of its chain.

#include <cstddef>
#include <cstdint>
#include <limits>

#include "chain/samples.hpp"
#include "chain/values.hpp"

namespace planeflow::detail {

/// Samples as they are stored.
struct StoredSamples {
  DType dtype;
  const std::byte* data = nullptr;
  std::size_t count = 0;
};

Moments moments_of(const StoredSamples& samples);
void round_samples(const StoredSamples& samples, Scaling scaling, float* out);

struct SampleBounds {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  /// If so, the other two mean nothing.
  bool has_nan = false;
};

SampleBounds bounds_of(Span<const double> samples);
/// The largest magnitude, or NaN if there is one.
float peak_of(Span<const float> samples);

Extremes extremes_of(Span<const float> values);
/// Rounds to nearest, ties to even.
void store_halves(Span<const float> values, std::uint16_t* out);
void store_bytes(Span<const float> values, ByteScale scale, std::uint8_t* out);

}  // namespace planeflow::detail
