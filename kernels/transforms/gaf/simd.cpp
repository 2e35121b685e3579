#include <algorithm>

#include <planeflow/scratch.hpp>

#include "common/host_support.hpp"
#include "transforms/gaf/field.hpp"

#define HWY_TARGET_INCLUDE "transforms/gaf/simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

void fill_field(TileView<float> tile, Field field) { fill_tile(tile, field); }

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void field_on_host(FieldParameters parameters, const TransformWork& work, Span<std::byte> scratch) {
  const std::size_t points = parameters.points(work.in.length);
  auto* means = carve<double>(scratch, points);
  auto* cosines = carve<float>(scratch, points);
  auto* sines = carve<float>(scratch, points);
  for (std::size_t p = 0; p < points; ++p) means[p] = window_mean(work.in.values(), points, p);
  const auto [least, greatest] = std::minmax_element(means, means + points);
  const AngleScale scale(parameters, *least, *greatest);
  for (std::size_t p = 0; p < points; ++p) scale.store(means[p], cosines[p], sines[p]);
  PLANEFLOW_SIMD(fill_field)(work.out, {cosines, sines, parameters.difference});
}

}  // namespace planeflow::detail
#endif
