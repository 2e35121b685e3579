#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace planeflow::detail {

/// The value of an IEEE binary16 number.
inline float half_to_float(std::uint16_t bits) {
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

}  // namespace planeflow::detail
