#include "common/cuda_support.cuh"
#include "steps/arithmetic.hpp"

namespace planeflow::detail {
namespace {

/// The values that a thread of `map_values` loads before it stores any.
constexpr std::size_t at_once = 8;

template <class Map>
__global__ void map_values(Batch<StepWork> batch, Map general) {
  const StepWork work = batch[blockIdx.x];
  const Map map = general.for_plane(work.extremes);
  // A step may work in place, so the compiler would not begin a load before the last store.
  const std::size_t size = work.out.size();
  for (std::size_t first = std::size_t{blockIdx.y} * block_threads * at_once + threadIdx.x;
       first < size; first += std::size_t{gridDim.y} * block_threads * at_once) {
    float values[at_once];
    for (std::size_t i = 0, at = first; i < at_once; ++i, at += block_threads) {
      values[i] = at < size ? work.in.data[at] : 0;
    }
    for (std::size_t i = 0, at = first; i < at_once; ++i, at += block_threads) {
      if (at < size) work.out.data[at] = map(values[i]);
    }
  }
}

__global__ void color_values(Batch<StepWork> batch, const __grid_constant__ ColorTable table) {
  // Threads that read different addresses of a parameter would take turns.
  __shared__ std::uint32_t colors[256];
  for (unsigned i = threadIdx.x; i < 256; i += blockDim.x) colors[i] = table.colors[i];
  __syncthreads();
  const StepWork work = batch[blockIdx.x];
  const ByteScale scale = table.scale(work);
  for_each_in_line(work.out.size(), [&](std::size_t i) {
    work.out.data[i] = color_channel(colors[scale(work.in.data[i / 3])], i % 3);
  });
}

/// `team` neighbouring threads, 1 or a warp, share the columns that make one value.
template <unsigned team>
__global__ void resize_values(Batch<StepWork> batch) {
  const StepWork work = batch[blockIdx.x];
  const TileView<const float>& in = work.in;
  const TileView<float>& out = work.out;
  constexpr unsigned teams = block_threads / team;
  for (std::size_t i = std::size_t{blockIdx.y} * teams + threadIdx.x / team; i < out.size();
       i += std::size_t{gridDim.y} * teams) {
    const std::size_t in_row = i % out.width();
    const std::size_t channel = in_row % out.plane.channels;
    const ResizeTaps down(in.plane.rows, out.plane.rows, out.rows.first + i / out.width());
    const ResizeTaps across(in.plane.columns, out.plane.columns,
                            out.columns.first + in_row / out.plane.channels);
    double sum = 0;
    double weights = 0;
    for (std::size_t row = down.first(); row < down.end(); ++row) {
      const double row_weight = down.weight(row);
      // Where the rows stay as they are, that is every second one.
      if (row_weight == 0) continue;
#pragma unroll 4
      for (std::size_t column = across.first() + threadIdx.x % team; column < across.end();
           column += team) {
        const double weight = row_weight * across.weight(column);
        sum += weight * in(row, column, channel);
        weights += weight;
      }
    }
    if constexpr (team > 1) {
      for (int step = team / 2; step > 0; step /= 2) {
        sum += __shfl_xor_sync(~0U, sum, step);
        weights += __shfl_xor_sync(~0U, weights, step);
      }
    }
    if (threadIdx.x % team == 0) out.data[i] = static_cast<float>(sum / weights);
  }
}

dim3 grid_for_maps(const Batch<StepWork>& batch) {
  const dim3 grid = grid_for_tiles(batch);
  return {grid.x, (grid.y + 3) / 4};
}

}  // namespace

void map_on_cuda(const DecibelScale& map, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  map_values<<<grid_for_maps(batch), block_threads, 0, chunk.stream>>>(batch, map);
}

void map_on_cuda(const Clip& map, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  map_values<<<grid_for_maps(batch), block_threads, 0, chunk.stream>>>(batch, map);
}

void color_on_cuda(const ColorTable& table, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  color_values<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, table);
}

void resize_on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) {
  const std::size_t shrinks_by = largest_in(
      batch, [](const StepWork& work) { return work.in.plane.columns / work.out.plane.columns; });
  if (shrinks_by < 8) {
    resize_values<1><<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch);
    return;
  }
  const std::size_t values =
      largest_in(batch, [](const StepWork& work) { return work.out.size(); });
  resize_values<32>
      <<<grid_for_lines(batch.count(), 32 * values), block_threads, 0, chunk.stream>>>(batch);
}

}  // namespace planeflow::detail
