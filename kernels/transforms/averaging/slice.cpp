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

void center(const HostChunk& /*chunk*/, const SegmentCentering& segments) {
  const SegmentCentering own = segments;
  for (std::size_t segment = 0; segment < own.tiles * own.count; ++segment) {
    const float* from = own.from(segment);
    float* to = own.to(segment);
    // Counted from the first sample, the sums keep their digits. Even ones are of real parts.
    std::array<double, 4> firsts{};
    std::array<double, 4> sums{};
    for (std::size_t i = 0; i < sums.size(); ++i) firsts[i] = own.exact(from + i % own.parts);
    std::size_t next = 0;
    for (; next + sums.size() <= own.length; next += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += own.exact(from + next + i) - firsts[i];
    }
    for (std::size_t i = 0; next + i < own.length; ++i)
      sums[i] += own.exact(from + next + i) - firsts[i];
    std::array means{own.mean(sums[0] + sums[2]), own.mean(sums[1] + sums[3])};
    if (own.parts == 1) means.fill(means[0] + means[1]);
    const auto center_one = [&](std::size_t index, std::size_t part) {
      to[index] = static_cast<float>(own.exact(from + index) - firsts[part] - means[part]);
    };
    for (next = 0; next + 2 <= own.length; next += 2) {
      center_one(next, 0);
      center_one(next + 1, 1);
    }
    if (next < own.length) center_one(next, 0);
  }
}

}  // namespace planeflow::detail
