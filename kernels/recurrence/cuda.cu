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

  __device__ Plot operator()(const TransformWork& work, std::size_t /*line*/) const {
    return {{embedding, work.in.data}};
  }
};

}  // namespace

void plot_on_cuda(Embedding embedding, const CudaChunk& chunk, const Batch<TransformWork>& batch) {
  fill_tiles<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, 0,
                                                                        PlotOf{embedding});
}

}  // namespace planeflow::detail
