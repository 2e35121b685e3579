#pragma once

#include <optional>
#include <vector>

#include <planeflow/coefficients.hpp>
#include <planeflow/generate.hpp>

namespace planeflow {

/// The continuous wavelet transform with an analytic wavelet: a row for each frequency and a column
/// for each sample. A sine of amplitude 1 has the magnitude 1 in its own row.
struct Cwt {
  enum class Wavelet { morse, morlet };

  /// In Hz, or in cycles per sample without a rate, and at most half the rate. Unset: ten rows an
  /// octave, rising from where the wavelet fits the signal, so that a longer one has more rows.
  std::optional<std::vector<double>> frequencies{};
  /// In Hz.
  std::optional<double> sample_rate{};
  Wavelet wavelet = Wavelet::morse;
  /// The Morse wavelet's symmetry and decay. With their product, it grows longer in time.
  double gamma = 3;
  double beta = 20;
  /// The Morlet wavelet's Gaussian has a standard deviation of `cycles / 2 pi` periods. With
  /// `frequencies`, each row may have a number of its own.
  RowValues cycles = 6;
  /// How the signal goes on beyond its ends. Any but `Edge::wrap`.
  Edge edge = Edge::reflect;
  Coefficients coefficients = Coefficients::magnitude;
  /// Whether the coefficients are their derivative in time, per sample.
  bool derivative = false;
  /// Only every so-manyth column is computed.
  Duration hop = 1;

  /// The first row's wavelet: its spectrum at a multiple of the row's frequency. It peaks at
  /// about 2.
  [[nodiscard]] double spectrum(double multiple) const;
  static Declaration declaration();
};

}  // namespace planeflow
