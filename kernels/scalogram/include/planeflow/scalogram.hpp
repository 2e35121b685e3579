#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The magnitude of the continuous wavelet transform, a row for each scale:
/// `abs(pywt.cwt(x, scales, wavelet, method="fft", precision=precision)[0])`.
struct Scalogram {
  std::vector<double> scales{};
  /// mexh, morl, gausN or cgauN (N from 1 to 8), cmorB-C, shanB-C or fbspM-B-C.
  std::string wavelet = "cmor1.5-1.0";
  /// The wavelet is sampled at 2^precision points.
  std::size_t precision = 12;

  /// `count` scales in geometric steps from `min` to `max`, as `numpy.geomspace` gives them.
  static std::vector<double> geometric_scales(double min, double max, std::size_t count);

  [[nodiscard]] Shape shape(std::size_t length) const;
  static Declaration declaration();
};

}  // namespace planeflow
