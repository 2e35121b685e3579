#pragma once

#include <span>
#include <string>
#include <vector>

#include <planeflow/cwt.hpp>

#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// A Morse or Morlet wavelet. Its frequencies are multiples of the row's own, and its times are in
/// the row's periods.
class AnalyticWavelet {
 public:
  explicit AnalyticWavelet(const Cwt& parameters);

  /// Its spectrum, which is real and peaks at about 2.
  [[nodiscard]] double at(double frequency) const { return parameters_.spectrum(frequency); }
  /// Where the spectrum, above its peak, has fallen to half of that.
  [[nodiscard]] double half_peak_frequency() const;
  /// The standard deviation of the Gaussian that its envelope resembles.
  [[nodiscard]] double duration() const;
  /// Further than this from its middle, its magnitude has an integral below 1e-6.
  [[nodiscard]] double reach() const { return reach_; }

  /// The sampled wavelets of rows with these frequencies, in cycles per sample. There is one
  /// wavelet for all rows, or one for each.
  static Filters filters(std::vector<AnalyticWavelet> wavelets, std::vector<double> frequencies);

 private:
  /// Where the spectrum falls to `level`, between `inside` and `outside`.
  [[nodiscard]] double crossing(double level, double inside, double outside) const;
  void write_spectrum(double frequency, std::span<Complex> block) const;

  /// Without the frequencies.
  Cwt parameters_;
  /// The spectrum is negligible outside these.
  double lowest_;
  double highest_;
  double reach_;
};

}  // namespace planeflow::detail
