#pragma once

// A recursive filter that runs forwards and backwards is a convolution whose response is the square
// of the filter's magnitude. That has a closed form, so no taps are ever computed.

#include <memory>
#include <vector>

#include <planeflow/step.hpp>

namespace planeflow::detail {

struct FilterSection {
  enum class Kind { highpass, lowpass, notch };

  Kind kind = Kind::lowpass;
  /// In cycles per sample.
  double frequency = 0;
  /// A Butterworth filter's order, or a notch's quality.
  double sharpness = 1;

  /// The square of its magnitude, at a frequency from 0 to 0.5.
  [[nodiscard]] double at(double cycles_per_sample) const;
  /// In samples: beyond this, the taps add up to less than 1e-6.
  [[nodiscard]] double reach() const;
};

/// The product of the sections' responses.
struct ZeroPhaseResponse {
  std::vector<FilterSection> sections;

  [[nodiscard]] double reach() const;
};

/// One step that gives what the two give in turn. Null if it would reach too far.
std::shared_ptr<const SignalStep> merged_filter(const ZeroPhaseResponse& first,
                                                const ZeroPhaseResponse& second);

}  // namespace planeflow::detail
