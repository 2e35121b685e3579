#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include <planeflow/detail/cxx20.hpp>

namespace planeflow {

/// An IEEE binary16 number, laid out as CUDA's `__half` and NumPy's `float16`.
struct Float16 {
  std::uint16_t bits;

  /// Exact.
  explicit operator float() const {
    const auto exponent = static_cast<int>((bits >> 10U) & 31U);
    const auto fraction = static_cast<float>(bits & 1023U);
    float magnitude =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) {
      using Limits = std::numeric_limits<float>;
      magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    }
    return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
  }
};

}  // namespace planeflow
