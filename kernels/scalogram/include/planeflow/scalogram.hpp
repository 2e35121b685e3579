#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/coefficients.hpp>
#include <planeflow/generate.hpp>

namespace planeflow {

/// PyWavelets' continuous wavelet transform, a row for each scale:
/// `pywt.cwt(x, scales, wavelet, method="fft", precision=precision)[0]`. At large scales its method
/// draws false bands, which `Chain::warnings` tells of and `Cwt` is free of.
struct Scalogram {
  std::vector<double> scales{};
  /// mexh, morl, gausN or cgauN (N from 1 to 8), cmorB-C, shanB-C or fbspM-B-C.
  std::string wavelet = "cmor1.5-1.0";
  /// The wavelet is sampled at 2^precision points.
  std::size_t precision = 12;
  Coefficients coefficients = Coefficients::magnitude;

  /// `count` scales in geometric steps from `min` to `max`, as `numpy.geomspace` gives them.
  static std::vector<double> geometric_scales(double min, double max, std::size_t count);

  [[nodiscard]] Shape shape(std::size_t length) const;
  static Declaration declaration();
};

}  // namespace planeflow
