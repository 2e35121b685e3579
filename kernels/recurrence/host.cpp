#include <algorithm>
#include <array>

#include "common/host_support.hpp"
#include "recurrence/plot.hpp"

namespace planeflow::detail {
namespace {

PLANEFLOW_VECTORISED void fill_plain(Span<float> rows, std::size_t first_row, PlainPlot plot) {
  fill_rows(rows, first_row, plot);
}

// Axis by axis over a stretch of the row, so that the inner loops vectorise.
PLANEFLOW_VECTORISED void fill_row(Span<float> out, std::size_t row, const float* signal,
                                   const Embedding embedding) {
  constexpr std::size_t stretch = 512;
  for (std::size_t start = 0; start < out.size(); start += stretch) {
    const std::size_t count = std::min(stretch, out.size() - start);
    std::array<double, stretch> sums;  // NOLINT(*-member-init): only `count` are set and used
    for (std::size_t i = 0; i < count; ++i) sums[i] = embedding.term(signal, row, start + i, 0);
    for (std::size_t axis = 1; axis < embedding.dimension; ++axis) {
      for (std::size_t i = 0; i < count; ++i)
        sums[i] += embedding.term(signal, row, start + i, axis);
    }
    for (std::size_t i = 0; i < count; ++i) out[start + i] = embedding.value(std::sqrt(sums[i]));
  }
}

}  // namespace

void add_host_path(Transform& transform, Embedding embedding) {
  transform.on_host = [embedding](const HostChunk& /*chunk*/, const Work& work) {
    for (std::size_t i = 0; i < work.signals.count(); ++i) {
      const float* signal = work.signals[i].data();
      const std::size_t columns = embedding.states(work.signals.length(i));
      if (embedding.dimension == 1) {
        fill_plain(work.planes[i], work.first_row, {embedding, signal, columns});
        continue;
      }
      for (std::size_t row = 0; row < work.planes.length(i) / columns; ++row) {
        fill_row({&work.planes[i][row * columns], columns}, work.first_row + row, signal,
                 embedding);
      }
    }
  };
}

}  // namespace planeflow::detail
