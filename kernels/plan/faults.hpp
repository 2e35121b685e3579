#pragma once

// The ways in which float32 or the planes' type can fail a signal, for both back ends.

#include <cstddef>

#include "common/values.hpp"

namespace planeflow::detail {

enum class Fault {
  none,
  float16_overflow,
  float16_underflow,
  underflow,
  drowned,
  not_a_number,
  too_large
};

/// Throws a `SignalError` that says what helps, unless there is no fault.
void refuse_signal(std::size_t signal, Fault fault);

/// A plane that is about this large, or larger, has its whole range of decibels in float32.
constexpr double smallest_safe_plane = 1e-18;

/// A signal that spans fewer steps of float32 than 1,000 shows the rounding in its plane.
PLANEFLOW_HOST_DEVICE inline bool is_narrow_beside(double span, double magnitude) {
  return span < 1000 * 0x1p-23 * magnitude;
}

/// Whether a span is no more than the rounding in a constant of float64.
PLANEFLOW_HOST_DEVICE inline bool is_flat_beside(double span, double magnitude) {
  return span <= 16 * 0x1p-52 * magnitude;
}

/// What the largest magnitude of a plane has to be, at one level of a chain.
struct PeakRule {
  /// Below this, a peak above 0 has underflowed.
  float least = 0;
  /// Whether a peak of 0 has underflowed too.
  bool refuses_zero = false;
  /// Whether the plane is about to become float16.
  bool for_float16 = false;

  [[nodiscard]] bool applies() const { return least > 0 || for_float16; }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Fault fault(float peak) const {
    if (for_float16 && peak >= least_infinite_float16) return Fault::float16_overflow;
    if (!(peak < least) || (peak == 0 && !refuses_zero)) return Fault::none;
    return for_float16 ? Fault::float16_underflow : Fault::underflow;
  }
};

}  // namespace planeflow::detail
