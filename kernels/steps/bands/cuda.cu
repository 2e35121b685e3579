#include "common/cuda_support.cuh"
#include "steps/bands/band_table.hpp"

namespace planeflow::detail {
namespace {

/// `team` neighbouring threads, 1 or a warp, share the bins of one value.
__global__ void band_means(Batch<StepWork> batch, const BandBins* bands, unsigned team) {
  const StepWork work = batch[blockIdx.x];
  const TileView<float>& out = work.out;
  const unsigned teams = block_threads / team;
  const unsigned member = threadIdx.x % team;
  for (std::size_t i = std::size_t{blockIdx.y} * teams + threadIdx.x / team; i < out.size();
       i += std::size_t{gridDim.y} * teams) {
    const BandBins band = bands[out.rows.first + i / out.columns.count];
    const std::size_t column = out.columns.first + i % out.columns.count;
    double sum = 0;
#pragma unroll 4
    for (std::size_t bin = band.bins.first + member; bin < band.bins.end(); bin += team)
      sum += band.weight(bin) * work.in(bin, column);
    if (team > 1) sum = warp_reduce(sum, [](double a, double b) { return a + b; });
    if (member == 0) out.data[i] = static_cast<float>(sum);
  }
}

}  // namespace

void bands_on_cuda(const BandTable& table, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  const auto& bands = chunk.state<DeviceArray<BandBins>>(
      table.key, [&] { return DeviceArray<BandBins>(table.bands, chunk.stream); });
  const auto columns = [](const StepWork& work) { return work.out.columns.count; };
  // In a narrow tile, neighbouring bins lie closer than neighbouring threads' columns would.
  const unsigned team = largest_in(batch, columns) < 32 ? 32 : 1;
  const std::size_t values =
      largest_in(batch, [](const StepWork& work) { return work.out.size(); });
  band_means<<<grid_for_lines(batch.count(), 4 * values * team), block_threads, 0, chunk.stream>>>(
      batch, bands.data(), team);
}

}  // namespace planeflow::detail
