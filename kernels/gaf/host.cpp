#include <algorithm>

#include "common/host_support.hpp"
#include "common/scratch.hpp"
#include "gaf/field.hpp"

namespace planeflow::detail {
namespace {

PLANEFLOW_VECTORISED void fill_field(TileView<float> tile, Field field) { fill_tile(tile, field); }

}  // namespace

void field_on_host(FieldParameters parameters, const TransformWork& work, Span<std::byte> scratch) {
  const std::size_t points = parameters.points(work.in.length);
  auto* means = carve<double>(scratch, points);
  auto* cosines = carve<float>(scratch, points);
  auto* sines = carve<float>(scratch, points);
  for (std::size_t p = 0; p < points; ++p) means[p] = window_mean(work.in.values(), points, p);
  const auto [least, greatest] = std::minmax_element(means, means + points);
  const AngleScale scale(*least, *greatest);
  for (std::size_t p = 0; p < points; ++p) scale.store(means[p], cosines[p], sines[p]);
  fill_field(work.out, {cosines, sines, parameters.difference});
}

}  // namespace planeflow::detail
