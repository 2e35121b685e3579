#pragma once

#include <cmath>

#include <planeflow/items.hpp>

namespace planeflow::detail {

/// Laid out as FFTW's and cuFFT's. `std::complex` is neither for device code nor quick to multiply.
struct alignas(8) Complex {
  float re;
  float im;
};

PLANEFLOW_HOST_DEVICE inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

PLANEFLOW_HOST_DEVICE inline float squared_magnitude(Complex z) {
  return z.re * z.re + z.im * z.im;
}

/// A power of two that brings a signal with this peak near 1. Squares of samples such as 1e-21 or
/// 1e20 leave float32's range; scaled by a power of two, they lose nothing.
PLANEFLOW_HOST_DEVICE inline float normalising_factor(float peak) {
  int exponent = 0;
  frexpf(peak, &exponent);
  if (exponent > 126) exponent = 126;
  if (exponent < -126) exponent = -126;
  return ldexpf(1.0F, -exponent);
}

}  // namespace planeflow::detail
