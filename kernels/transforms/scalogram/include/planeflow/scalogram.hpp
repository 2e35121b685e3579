#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/coefficients.hpp>
#include <planeflow/generate.hpp>

namespace planeflow {

/// PyWavelets' continuous wavelet transform, a row for each scale:
/// `pywt.cwt(x, scales, wavelet, method="fft", precision=precision)[0]`. At large scales its method
/// draws false bands, which `Cwt` is free of.
struct Scalogram {
  std::vector<double> scales{};
  /// mexh, morl, gausN or cgauN (N from 1 to 8), cmorB-C, shanB-C or fbspM-B-C.
  std::string wavelet = "cmor1.5-1.0";
  /// The wavelet is sampled at 2^precision points. Empty: PyWavelets' 12, and scales that would
  /// show false bands are refused.
  std::optional<std::size_t> precision{};
  Coefficients coefficients = Coefficients::magnitude;

  static Declaration declaration();
};

}  // namespace planeflow
