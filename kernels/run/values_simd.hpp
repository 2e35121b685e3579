#pragma once

// The host's loops over a tile's samples and values, before and after the links of its chain.

#include <cstddef>
#include <cstdint>
#include <limits>

#include "common/values.hpp"
#include "plan/samples.hpp"

namespace planeflow::detail {

/// Of the measured samples, which are of this type.
Moments moments_of(DType dtype, const LoadWork::Stored& in);
void round_samples(DType dtype, const LoadWork& work, const Rounding& rounding,
                   const Moments& moments);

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
