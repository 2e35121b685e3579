#pragma once

// Measuring a plane's float32 values and making bytes of them, for both back ends.

#include <cmath>
#include <cstdint>
#include <cstring>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// The least magnitude that rounds to float16's infinity.
constexpr float least_infinite_float16 = 65520;

/// Extremes as unsigned keys that only ever rise from zero, so that threads can merge theirs with
/// an atomic maximum, and loops over them vectorise.
struct ExtremeKeys {
  std::uint32_t negated_low = 0;
  std::uint32_t high = 0;

  PLANEFLOW_HOST_DEVICE void include(float value) {
    std::uint32_t key = 0;
    memcpy(&key, &value, sizeof key);
    key ^= (0U - (key >> 31U)) | 0x80000000U;
    negated_low = ~key > negated_low ? ~key : negated_low;
    high = key > high ? key : high;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Extremes extremes() const {
    return {value_of(~negated_low), value_of(high)};
  }

  PLANEFLOW_HOST_DEVICE static float value_of(std::uint32_t key) {
    key ^= ((key >> 31U) - 1U) | 0x80000000U;
    float value = 0;
    memcpy(&value, &key, sizeof key);
    return value;
  }
};

/// NaN if the greatest is. The least may be NaN only because nobody has measured it.
PLANEFLOW_HOST_DEVICE inline float peak_of(Extremes extremes) {
  return -extremes.least > extremes.greatest ? -extremes.least : extremes.greatest;
}

/// Spreads a span over the levels 0 to 255, rounding to nearest. A span of no width gives 0.
class ByteScale {
 public:
  PLANEFLOW_HOST_DEVICE explicit ByteScale(Extremes span)
      : least_(span.least),
        width_(span.greatest > span.least ? span.greatest - span.least : INFINITY) {}

  PLANEFLOW_HOST_DEVICE std::uint8_t operator()(float value) const {
    // Truncating what is never negative rounds in a way that vectorises.
    float raised = (value - least_) / width_ * 255 + 0.5F;
    raised = raised > 0 ? raised : 0;
    return static_cast<std::uint8_t>(static_cast<int>(raised < 255 ? raised : 255));
  }

 private:
  float least_;
  float width_;
};

}  // namespace planeflow::detail
