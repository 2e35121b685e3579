#include "transforms/averaging/slice.hpp"

#include <array>

namespace planeflow::detail {
namespace {

/// In several sums, which can be added side by side.
double sum_of_terms(const float* values, std::size_t count, std::size_t stride) {
  std::array<double, 4> sums{};
  std::size_t next = 0;
  for (; stride == 1 && next + sums.size() <= count; next += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[next + i];
  }
  double rest = 0;
  for (; next < count; ++next) rest += values[next * stride];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest;
}

}  // namespace

void add_up(const HostChunk& /*chunk*/, const SliceSums& slice) {
  const SliceSums own = slice;
  const Interval columns = own.columns();
  for (std::size_t tile = 0; tile < own.tiles; ++tile) {
    for (std::size_t column = columns.first; column < columns.end(); ++column) {
      const Interval all = own.runs.terms_of({column, 1});
      for (std::size_t channel = 0; channel < own.channels; ++channel) {
        for (std::size_t row = 0; row < own.rows.count; ++row) {
          const SliceSums::Run run = own.run(tile, row, column, all, channel);
          run.finish(sum_of_terms(run.values, run.count, own.channels));
        }
      }
    }
  }
}

void center(const HostChunk& /*chunk*/, const ComplexSegments& segments) {
  const std::size_t length = segments.length;
  for (std::size_t segment = 0; segment < segments.tiles * segments.count; ++segment) {
    const float* from = segments.from(segment);
    float* to = segments.to(segment);
    std::array<double, 2> mean{};
    for (std::size_t i = 0; i < length; ++i)
      mean = {mean[0] + from[2 * i], mean[1] + from[2 * i + 1]};
    for (double& part : mean) part /= static_cast<double>(length);
    for (std::size_t i = 0; i < length; ++i) {
      to[2 * i] = static_cast<float>(from[2 * i] - mean[0]);
      to[2 * i + 1] = static_cast<float>(from[2 * i + 1] - mean[1]);
    }
  }
}

}  // namespace planeflow::detail
