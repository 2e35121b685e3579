#include <algorithm>
#include <vector>

#include "common/host_support.hpp"
#include "gaf/field.hpp"

namespace planeflow::detail {
namespace {

PLANEFLOW_VECTORISED void fill_field(Span<float> rows, std::size_t first_row, Field field) {
  fill_rows(rows, first_row, field);
}

}  // namespace

void add_host_path(Transform& transform, FieldParameters parameters) {
  transform.on_host = [parameters](const HostChunk& /*chunk*/, const Work& work) {
    std::vector<double> means;
    std::vector<float> angles;
    for (std::size_t i = 0; i < work.signals.count(); ++i) {
      const std::size_t points = parameters.points(work.signals.length(i));
      means.resize(points);
      angles.resize(2 * points);
      for (std::size_t p = 0; p < points; ++p) means[p] = window_mean(work.signals[i], points, p);
      const auto [least, greatest] = std::ranges::minmax(means);
      const AngleScale scale(least, greatest);
      for (std::size_t p = 0; p < points; ++p) scale.store(means[p], angles[p], angles[points + p]);
      fill_field(work.planes[i], work.first_row,
                 {angles.data(), &angles[points], points, parameters.difference});
    }
  };
}

}  // namespace planeflow::detail
