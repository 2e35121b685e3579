// The steps after the transform that take a good part of a chain's time on the host.

#include <algorithm>
#include <vector>

#include "steps/axis_weights.hpp"

#define HWY_TARGET_INCLUDE "steps/simd.cpp"
#define PLANEFLOW_WITH_AVX512
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

void decibels(const DecibelScale scale, Span<const float> in, float* out) {
  for (std::size_t i = 0; i < in.size(); ++i) out[i] = scale(in[i]);
}

/// They share the loads of their weights, and their sums do not wait for each other.
constexpr std::size_t rows_at_once = 4;

/// Adds as many taps to each row's sum as fill whole vectors, and returns their number.
HWY_INLINE std::size_t add_vectors(Span<const double> weights,
                                   const float* const (&rows)[rows_at_once],
                                   double (&sums)[rows_at_once]) {
  const hn::ScalableTag<double> doubles;
  const hn::Rebind<float, decltype(doubles)> as_many_floats;
  hn::Vec<decltype(doubles)> parts[rows_at_once];
  for (auto& part : parts) part = hn::Zero(doubles);
  std::size_t tap = 0;
  for (; tap + hn::Lanes(doubles) <= weights.size(); tap += hn::Lanes(doubles)) {
    const auto weight = hn::LoadU(doubles, &weights[tap]);
    for (std::size_t i = 0; i < rows_at_once; ++i) {
      const auto values = hn::PromoteTo(doubles, hn::LoadU(as_many_floats, rows[i] + tap));
      parts[i] = hn::MulAdd(weight, values, parts[i]);
    }
  }
  for (std::size_t i = 0; i < rows_at_once; ++i) {
    sums[i] += hn::GetLane(hn::SumOfLanes(doubles, parts[i]));
  }
  return tap;
}

/// Resizes a few rows from `first` on, and returns their number.
std::size_t resize_rows(const AxisWeights& across, const TileView<const float> in,
                        std::size_t first, std::size_t columns, float* out) {
  const std::size_t channels = in.plane.channels;
  const std::size_t count = std::min(rows_at_once, in.rows.end() - first);
  const float* starts[rows_at_once];
  for (std::size_t i = 0; i < rows_at_once; ++i) {
    starts[i] = &in(first + std::min(i, count - 1), in.columns.first);
  }
  for (std::size_t column = 0; column < columns; ++column) {
    const Span<const double> weights = across[column];
    for (std::size_t channel = 0; channel < channels; ++channel, ++out) {
      const std::size_t offset = (across.first(column) - in.columns.first) * channels + channel;
      const float* rows[rows_at_once];
      for (std::size_t i = 0; i < rows_at_once; ++i) rows[i] = starts[i] + offset;
      double sums[rows_at_once] = {};
      std::size_t tap = channels == 1 && weights.size() >= 8 ? add_vectors(weights, rows, sums) : 0;
      for (; tap < weights.size(); ++tap) {
        for (std::size_t i = 0; i < rows_at_once; ++i) {
          sums[i] += weights[tap] * rows[i][tap * channels];
        }
      }
      for (std::size_t i = 0; i < rows_at_once; ++i) {
        if (i < count) out[i * columns * channels] = static_cast<float>(sums[i]);
      }
    }
  }
  return count;
}

/// Sets `out` to the weighted sum of as many rows as there are weights.
void mix_rows(Span<const double> weights, const float* rows, Span<double> sums, float* out) {
  std::fill(sums.begin(), sums.end(), 0.0);
  for (const double weight : weights) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * rows[i];
    rows += sums.size();
  }
  for (std::size_t i = 0; i < sums.size(); ++i) out[i] = static_cast<float>(sums[i]);
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void decibels_on_host(const DecibelScale& scale, const StepWork& work) {
  PLANEFLOW_SIMD_512(decibels)(scale.for_plane(work.extremes), work.in.values(), work.out.data);
}

// Along the rows first, and then down the columns. Sums are in double, so that a flat plane stays
// exactly flat: uint8 would stretch any rounding over all its levels.
void resize_on_host(const StepWork& work) {
  const TileView<const float>& in = work.in;
  const TileView<float>& out = work.out;
  const std::size_t width = out.width();
  const AxisWeights across(in.plane.columns, out.plane.columns, out.columns);
  std::vector<float> narrow(in.rows.count * width);
  for (std::size_t i = 0; i < in.rows.count;) {
    i += PLANEFLOW_SIMD_512(resize_rows)(across, in, in.rows.first + i, out.columns.count,
                                         &narrow[i * width]);
  }
  const AxisWeights down(in.plane.rows, out.plane.rows, out.rows);
  std::vector<double> sums(width);
  for (std::size_t i = 0; i < out.rows.count; ++i) {
    PLANEFLOW_SIMD_512(mix_rows)(down[i], &narrow[(down.first(i) - in.rows.first) * width],
                                 {sums.data(), width}, out.data + i * width);
  }
}

}  // namespace planeflow::detail
#endif
