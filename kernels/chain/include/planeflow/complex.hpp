#pragma once

// Complex numbers for a transform's own code, on both back ends.

#include <cmath>
#include <cstddef>

#include <planeflow/tile.hpp>

namespace planeflow {

/// Laid out as cuFFT's. `std::complex` is neither for device code nor quick to multiply.
struct alignas(8) Complex {
  float re;
  float im;
};

PLANEFLOW_HOST_DEVICE inline Complex operator+(Complex a, Complex b) {
  return {a.re + b.re, a.im + b.im};
}

PLANEFLOW_HOST_DEVICE inline Complex operator-(Complex a, Complex b) {
  return {a.re - b.re, a.im - b.im};
}

PLANEFLOW_HOST_DEVICE inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

PLANEFLOW_HOST_DEVICE inline Complex operator*(float a, Complex b) { return {a * b.re, a * b.im}; }

PLANEFLOW_HOST_DEVICE inline Complex conjugate(Complex z) { return {z.re, -z.im}; }

PLANEFLOW_HOST_DEVICE inline float squared_magnitude(Complex z) {
  return z.re * z.re + z.im * z.im;
}

/// `samples[index]`, for a transform that has been told that its samples are complex.
PLANEFLOW_HOST_DEVICE inline Complex complex_sample(const Samples& samples, std::size_t index) {
  const std::size_t at = index - samples.held.first;
  if (at >= samples.held.count) return {};
  return {samples.data[2 * at], samples.data[2 * at + 1]};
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

}  // namespace planeflow
