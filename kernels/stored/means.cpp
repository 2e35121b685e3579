#include "stored/means.hpp"

#include <algorithm>
#include <numeric>

namespace planeflow::detail {
namespace {

double energy_of_stretch(const float* first, std::size_t count) {
  const float offset = std::reduce(first, first + count) / static_cast<float>(count);
  return std::transform_reduce(first, first + count, 0.0F, std::plus(), [offset](float sample) {
    return (sample - offset) * (sample - offset);
  });
}

}  // namespace

void take_means(const HostChunk& /*chunk*/, std::span<RowMean> works, RowMean* /*table*/) {
  std::vector<double> sums;
  for (RowMean& work : works) {
    for (std::size_t first = 0; first < work.count; first += mean_stretch) {
      sums.assign(std::min(mean_stretch, work.count - first), 0);
      for (std::size_t row = 0; row < work.rows; ++row) {
        const float* samples = work.from + row * work.count + first;
        std::transform(sums.begin(), sums.end(), samples, sums.begin(), std::plus());
        work.of_rows += energy_of_stretch(samples, sums.size());
      }
      std::ranges::transform(sums, work.to + first,
                             [rows = static_cast<double>(work.rows)](double sum) {
                               return static_cast<float>(sum / rows);
                             });
      work.of_mean += energy_of_stretch(work.to + first, sums.size());
    }
  }
}

}  // namespace planeflow::detail
