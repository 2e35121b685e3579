#include "common/cuda_support.cuh"
#include "spectrogram/rescale.hpp"

namespace planeflow::detail {
namespace {

__global__ void rescale_values(Batch<StepWork> batch, LinearMap map) {
  const StepWork work = batch[blockIdx.x];
  for_each_in_line(work.out.size(),
                   [&](std::size_t i) { work.out.data[i] = map(work.in.data[i]); });
}

}  // namespace

void rescale_on_cuda(LinearMap map, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  rescale_values<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, map);
}

}  // namespace planeflow::detail
