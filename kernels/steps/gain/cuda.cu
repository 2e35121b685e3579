#include "common/cuda_support.cuh"
#include "steps/gain/gain.hpp"

namespace planeflow::detail {
namespace {

__global__ void apply_row_gains(Batch<StepWork> batch, const LinearMap* maps) {
  const StepWork work = batch[blockIdx.x];
  for_each_in_line(work.out.size(), [&](std::size_t i) {
    work.out.data[i] = maps[work.out.rows.first + i / work.out.width()](work.in.data[i]);
  });
}

}  // namespace

void row_gains_on_cuda(const RowGains& gains, const CudaChunk& chunk,
                       const Batch<StepWork>& batch) {
  const auto& maps = chunk.state<DeviceArray<LinearMap>>(
      gains.key, [&] { return DeviceArray<LinearMap>(gains.maps, chunk.stream); });
  apply_row_gains<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, maps.data());
}

}  // namespace planeflow::detail
