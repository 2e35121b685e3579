#include "common/cuda_support.cuh"
#include "steps/along_time/along_time.hpp"

namespace planeflow::detail {
namespace {

template <class ValueAt>
__global__ void fill_columns(Batch<StepWork> batch, ValueAt value_at) {
  const StepWork work = batch[blockIdx.x];
  const TileView<float>& out = work.out;
  const std::size_t width = out.width();
  const std::size_t channels = out.plane.channels;
  for_each_in_line(out.size(), [&](std::size_t i) {
    const std::size_t row = out.rows.count == 1 ? 0 : i / width;
    const std::size_t in_row = i - row * width;
    const std::size_t column = channels == 1 ? in_row : in_row / channels;
    out.data[i] = value_at(work.in, out.rows.first + row, out.columns.first + column,
                           in_row - column * channels);
  });
}

}  // namespace

template <class ValueAt>
void fill_on_cuda(const ValueAt& value_at, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  fill_columns<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, value_at);
}

template void fill_on_cuda(const Emphasized&, const CudaChunk&, const Batch<StepWork>&);
template void fill_on_cuda(const Repeated&, const CudaChunk&, const Batch<StepWork>&);
template void fill_on_cuda(const Padded&, const CudaChunk&, const Batch<StepWork>&);

}  // namespace planeflow::detail
