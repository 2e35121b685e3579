#include <bit>

#include "common/finish.hpp"
#include "common/host_support.hpp"

namespace planeflow::detail {
namespace {

PLANEFLOW_VECTORISED Range range_of(Span<const float> values) {
  Range range;
  for (const float value : values) range.include(value);
  return range;
}

/// Rounds to nearest, ties to even. Without branches, so that it vectorises on any CPU.
std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  const std::uint32_t rebiased = magnitude - ((127U - 15U) << 23U);
  const std::uint32_t normal = (rebiased + 0xfffU + ((rebiased >> 13U) & 1U)) >> 13U;
  // Beside 0.5, float32's last place is float16's smallest step, so the sum does the rounding.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0x7ffU;
  const bool is_normal = magnitude >= std::bit_cast<std::uint32_t>(0x1p-14F);
  return static_cast<std::uint16_t>((is_normal ? normal : subnormal) | ((bits >> 16U) & 0x8000U));
}

PLANEFLOW_VECTORISED void store_floats(Span<float> values, Levels levels) {
  for (float& value : values) value = levels.floored(value);
}

PLANEFLOW_VECTORISED void store_halves(Span<const float> values, Levels levels,
                                       std::uint16_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = to_float16(levels.floored(values[i]));
}

PLANEFLOW_VECTORISED void store_bytes(Span<const float> values, Levels levels,
                                      std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < values.size(); ++i) out[i] = levels.byte(values[i]);
}

}  // namespace

Range measure(const HostChunk& /*chunk*/, Items<float> planes) { return range_of(planes[0]); }

void finish(const HostChunk& chunk, const Finish& work, OverflowFlags& /*flags*/) {
  for (std::size_t item = 0; item < work.planes.count(); ++item) {
    const Span<float> plane = work.planes[item];
    const std::ptrdiff_t start = plane.data() - work.planes.data();
    Levels levels;
    if (work.needs_range()) levels = {work.range ? *work.range : range_of(plane), work.depth};
    if (work.element_bytes == sizeof(float)) {
      store_floats(plane, levels);
    } else if (work.element_bytes == 1) {
      store_bytes(plane, levels, static_cast<std::uint8_t*>(work.out) + start);
    } else {
      if (peak_of(plane) >= float16_overflow) refuse_float16(chunk.first + item);
      store_halves(plane, levels, static_cast<std::uint16_t*>(work.out) + start);
    }
  }
}

}  // namespace planeflow::detail
