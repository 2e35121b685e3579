#include "common/cuda_support.cuh"
#include "recurrence/plot.hpp"

namespace planeflow::detail {
namespace {

struct Plot : PlainPlot {
  __device__ float operator()(std::size_t row, std::size_t column) const {
    if (embedding.dimension == 1) return PlainPlot::operator()(row, column);
    double sum = 0;
    for (std::size_t axis = 0; axis < embedding.dimension; ++axis) {
      sum += embedding.term(signal, row, column, axis);
    }
    return embedding.value(sqrt(sum));
  }
};

struct PlotOf {
  Embedding embedding;
  Items<const float> signals;
  std::size_t first = 0;

  __device__ Plot operator()(std::size_t line) const {
    const Span<const float> signal = signals[first + line];
    return {{embedding, signal.data(), embedding.states(signal.size())}};
  }
};

}  // namespace

void add_cuda_path(Transform& transform, Embedding embedding) {
  transform.on_cuda = [embedding](const CudaChunk& chunk, const Work& work) {
    for_each_run(work.signals, SIZE_MAX, [&](std::size_t first, std::size_t count, std::size_t) {
      const dim3 grid = grid_for_lines(count, largest_plane(work.planes, first, count));
      fill_planes<<<grid, block_threads, 0, chunk.stream>>>(work.planes, first, work.first_row,
                                                            PlotOf{embedding, work.signals, first});
    });
  };
}

}  // namespace planeflow::detail
