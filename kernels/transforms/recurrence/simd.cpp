#include <algorithm>
#include <array>

#include "common/host_support.hpp"
#include "transforms/recurrence/plot.hpp"

#define HWY_TARGET_INCLUDE "transforms/recurrence/simd.cpp"
#define PLANEFLOW_WITH_AVX512
#include "common/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace planeflow::detail::HWY_NAMESPACE {
namespace {

// Axis by axis over a stretch of the row, so that the inner loops vectorise.
void fill_row(Span<float> out, std::size_t row, std::size_t first_column, const float* signal,
              const Embedding embedding) {
  constexpr std::size_t stretch = 512;
  for (std::size_t start = 0; start < out.size(); start += stretch) {
    const std::size_t count = std::min(stretch, out.size() - start);
    const std::size_t column = first_column + start;
    std::array<double, stretch> sums;  // NOLINT(*-member-init): only `count` are set and used
    for (std::size_t i = 0; i < count; ++i) sums[i] = embedding.term(signal, row, column + i, 0);
    for (std::size_t axis = 1; axis < embedding.dimension; ++axis) {
      for (std::size_t i = 0; i < count; ++i)
        sums[i] += embedding.term(signal, row, column + i, axis);
    }
    for (std::size_t i = 0; i < count; ++i) out[start + i] = embedding.value(std::sqrt(sums[i]));
  }
}

void fill_plot(Embedding embedding, const TransformWork& work) {
  const TileView<float>& out = work.out;
  if (embedding.dimension == 1) return fill_tile(out, PlainPlot{embedding, work.in.data});
  for (std::size_t row = out.rows.first; row < out.rows.end(); ++row) {
    fill_row({&out(row, out.columns.first), out.columns.count}, row, out.columns.first,
             work.in.data, embedding);
  }
}

}  // namespace
}  // namespace planeflow::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace planeflow::detail {

void plot_on_host(Embedding embedding, const TransformWork& work) {
  PLANEFLOW_SIMD_512(fill_plot)(embedding, work);
}

}  // namespace planeflow::detail
#endif
