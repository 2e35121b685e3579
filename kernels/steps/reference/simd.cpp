#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "common/values.hpp"
#include "steps/reference/reference.hpp"

#define HWY_TARGET_INCLUDE "steps/reference/simd.cpp"
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

void subtract_means(const StepWork& work) {
  constexpr std::size_t at_once = 512;
  const std::size_t width = work.in.width();
  const std::size_t rows = work.in.rows.count;
  for (std::size_t first = 0; first < width; first += at_once) {
    const std::size_t count = std::min(at_once, width - first);
    std::array<double, at_once> means{};
    for (std::size_t row = 0; row < rows; ++row) {
      const float* in = work.in.data + row * width + first;
      for (std::size_t i = 0; i < count; ++i) means[i] += in[i];
    }
    for (double& mean : means) mean /= static_cast<double>(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      const float* in = work.in.data + row * width + first;
      float* __restrict out = work.out.data + row * width + first;
      for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<float>(in[i] - means[i]);
    }
  }
}

template <class T>
using PerColumn = std::array<T, median_columns>;

HWY_INLINE PerColumn<std::uint32_t> count_below(const PerColumn<float>* columns, std::size_t rows,
                                                const PerColumn<float>& bounds) {
  const hn::RebindToUnsigned<FloatTag> counters;
  constexpr std::size_t vectors = median_columns / vector_size;
  hn::Vec<decltype(counters)> sums[vectors];
  for (auto& sum : sums) sum = hn::Zero(counters);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < vectors; ++i) {
      const auto is_below = hn::Lt(hn::Load(floats, &columns[row][i * vector_size]),
                                   hn::LoadU(floats, &bounds[i * vector_size]));
      sums[i] = hn::Sub(sums[i], hn::BitCast(counters, hn::VecFromMask(floats, is_below)));
    }
  }
  PerColumn<std::uint32_t> counts{};
  for (std::size_t i = 0; i < vectors; ++i) hn::StoreU(sums[i], counters, &counts[i * vector_size]);
  return counts;
}

/// The lower and the upper middle value of each column.
std::array<PerColumn<float>, 2> middle_values(const PerColumn<float>* columns, std::size_t rows) {
  const auto rank = static_cast<std::uint32_t>((rows - 1) / 2);
  PerColumn<std::uint32_t> keys{};
  PerColumn<float> bounds{};
  for (std::uint32_t bit = 0x80000000U; bit > 0; bit /= 2) {
    for (std::size_t i = 0; i < median_columns; ++i)
      bounds[i] = ExtremeKeys::value_of(keys[i] | bit);
    const PerColumn<std::uint32_t> counts = count_below(columns, rows, bounds);
    for (std::size_t i = 0; i < median_columns; ++i) keys[i] |= counts[i] <= rank ? bit : 0;
  }
  PerColumn<float> lower{};
  for (std::size_t i = 0; i < median_columns; ++i) lower[i] = ExtremeKeys::value_of(keys[i]);
  PerColumn<float> upper{};
  upper.fill(INFINITY);
  PerColumn<std::uint32_t> above{};
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < median_columns; ++i) {
      const float value = columns[row][i];
      above[i] += value > lower[i] ? 1 : 0;
      upper[i] = value > lower[i] && value < upper[i] ? value : upper[i];
    }
  }
  for (std::size_t i = 0; i < median_columns; ++i) {
    if (rows - above[i] > rows / 2) upper[i] = lower[i];
  }
  return {lower, upper};
}

void subtract_medians(const StepWork& work) {
  const std::size_t width = work.in.width();
  const std::size_t rows = work.in.rows.count;
  auto* columns = reinterpret_cast<PerColumn<float>*>(work.scratch.data());
  for (std::size_t first = 0; first < width; first += median_columns) {
    const std::size_t count = std::min(median_columns, width - first);
    for (std::size_t row = 0; row < rows; ++row) {
      if (count < median_columns) columns[row] = {};
      std::copy_n(work.in.data + row * width + first, count, columns[row].data());
    }
    const auto [lower, upper] = middle_values(columns, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      float* __restrict out = work.out.data + row * width + first;
      for (std::size_t i = 0; i < count; ++i)
        out[i] = (columns[row][i] - lower[i]) - (upper[i] - lower[i]) / 2;
    }
  }
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void subtract_means_on_host(const StepWork& work) { PLANEFLOW_SIMD(subtract_means)(work); }
void subtract_medians_on_host(const StepWork& work) { PLANEFLOW_SIMD(subtract_medians)(work); }

}  // namespace planeflow::detail
#endif
