#include "common/cuda_support.cuh"
#include "transforms/identity/identity.hpp"

namespace planeflow::detail {
namespace {

__global__ void copy_samples(Batch<TransformWork> batch) {
  const TransformWork work = batch[blockIdx.x];
  const float* __restrict__ in = samples_of_columns(work);
  float* __restrict__ out = work.out.data;
  for_each_in_line(work.out.size(), [&](std::size_t i) { out[i] = in[i]; });
}

}  // namespace

void copy_samples_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch) {
  copy_samples<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch);
}

}  // namespace planeflow::detail
