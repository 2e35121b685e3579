#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace planeflow::detail {

/// One of PyWavelets' continuous wavelets, with its sign and phase.
struct Wavelet {
  /// It is sampled from `-bound` to `bound`.
  double bound = 0;
  std::function<std::complex<double>(double)> at;

  /// The distance of the first two of `points` samples, with the rounding that NumPy has there.
  [[nodiscard]] double step(std::size_t points) const;

  /// The running sum of its samples, times the step.
  [[nodiscard]] std::vector<std::complex<double>> integral(std::size_t points) const;

  /// How far from 0 its samples matter: the magnitudes of those beyond, times the step, add up to
  /// at most `negligible`.
  [[nodiscard]] double core(std::size_t points, double negligible) const;
};

/// Throws an `Error` that lists the names, if this is none of them.
Wavelet parse_wavelet(const std::string& name);

}  // namespace planeflow::detail
