#include "common/host_support.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace planeflow::detail {
namespace {

// As integers, magnitudes keep their order, NaN is above all, and the maximum vectorises.
PLANEFLOW_VECTORISED std::int32_t largest_bits(Span<const float> samples) {
  std::int32_t peak = 0;
  for (const float x : samples) peak = std::max(peak, std::bit_cast<std::int32_t>(x) & 0x7fffffff);
  return peak;
}

}  // namespace

float peak_of(Span<const float> samples) { return std::bit_cast<float>(largest_bits(samples)); }

}  // namespace planeflow::detail
