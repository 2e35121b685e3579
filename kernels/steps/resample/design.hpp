#pragma once

// The resampler's tables. They are measured from what libsoxr's "HQ" makes of impulses, so that the
// results are libsoxr's on any back end, whichever part of a signal is asked for.

#include <cstddef>

#include "steps/resample/interpolation.hpp"

namespace planeflow::detail {

/// In samples of the lower rate, to either side. libsoxr's response ends within it.
constexpr double resampler_reach = 100;

struct Rates {
  double from = 1;
  double to = 1;

  /// The shortest, by continued fractions. For whole rates it is exact.
  [[nodiscard]] Period period() const;
  /// How many samples of the input, and of the output, last so many of the lower rate.
  [[nodiscard]] std::size_t inputs(double lower_samples) const;
  [[nodiscard]] std::size_t outputs(double lower_samples) const;
  /// Bounds every `StartCorrection` of these rates.
  [[nodiscard]] StartCorrection largest_correction() const;
};

/// Needs a build with libsoxr.
ResamplerTables measure_resampler(const Rates& rates);

}  // namespace planeflow::detail
