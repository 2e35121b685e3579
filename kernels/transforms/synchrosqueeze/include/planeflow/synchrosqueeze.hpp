#pragma once

#include <optional>
#include <vector>

#include <planeflow/cwt.hpp>

namespace planeflow {

/// The synchrosqueezed wavelet transform. Each coefficient of a `Cwt` moves to the row of its own
/// instantaneous frequency, so that a tone is one sharp line. A sine of amplitude 1 gives 1.
struct Synchrosqueeze {
  /// As those of `Cwt`, but at least two, and in geometric steps.
  std::optional<std::vector<double>> frequencies{};
  /// These are as those of `Cwt`.
  std::optional<double> sample_rate{};
  Cwt::Wavelet wavelet = Cwt::Wavelet::morse;
  double gamma = 3;
  double beta = 20;
  double cycles = 6;
  Edge edge = Edge::reflect;
  /// A coefficient is dropped unless it is above this share of the signal's largest magnitude.
  double threshold = 1e-4;

  static Declaration declaration();
};

}  // namespace planeflow
