#include "common/cuda_support.cuh"
#include "transforms/recurrence/percentile.hpp"

namespace planeflow::detail {
namespace {

struct Plot : PlainPlot {
  __device__ float operator()(std::size_t row, std::size_t column) const {
    if (embedding.dimension == 1) return PlainPlot::operator()(row, column);
    return embedding.value(sqrt(embedding.squared_distance(signal, row, column)));
  }
};

struct PlotOf {
  Embedding embedding;
  /// If not null, they give each tile's threshold.
  const SearchOn<Backend::cuda>* searches = nullptr;

  __device__ Plot operator()(const TransformWork& work, std::size_t line) const {
    Embedding own = embedding;
    if (searches != nullptr) own.threshold = DistanceKeys::distance_of(searches[line].key);
    return {{own, work.in.data}};
  }
};

}  // namespace

void plot_on_cuda(Embedding embedding, const CudaChunk& chunk, const Batch<TransformWork>& batch) {
  fill_tiles<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, 0,
                                                                        PlotOf{embedding});
}

void plot_on_cuda(const Percentile& percentile, const CudaChunk& chunk, Span<std::byte> scratch) {
  const Batch<TransformWork>& batch = percentile.batch;
  auto* searches = carve<SearchOn<Backend::cuda>>(scratch, batch.count());
  const std::size_t states =
      largest_in(batch, [](const TransformWork& work) { return work.out.plane.rows; });
  const auto search = [&] { select_keys(chunk, batch.count(), states, 64, percentile, searches); };
  const TransformWork work = batch[0];
  if (work.out.size() == work.out.plane.size()) {
    search();
    fill_tiles<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(
        batch, 0, PlotOf{percentile.embedding, searches});
    return;
  }
  std::vector<float> samples(work.in.length);
  download_now(work.in.data, std::span(samples), chunk.stream);
  Embedding embedding = percentile.embedding;
  embedding.threshold = percentile.of_tiled_plane(chunk, {samples.data(), samples.size()}, [&] {
    search();
    std::uint64_t key = 0;
    download_now(&searches->key, std::span(&key, 1), chunk.stream);
    return DistanceKeys::distance_of(key);
  });
  plot_on_cuda(embedding, chunk, batch);
}

}  // namespace planeflow::detail
