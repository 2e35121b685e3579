#pragma once

namespace planeflow {

/// What the plane of a wavelet transform or a spectrogram holds of each complex coefficient.
enum class Coefficients {
  magnitude,
  /// The square of the magnitude.
  power,
  /// The real part, with its sign.
  real,
  /// Two channels: the real part and the imaginary part.
  complex,
};

}  // namespace planeflow
