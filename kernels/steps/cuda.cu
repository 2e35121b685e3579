#include <set>
#include <string>

#include "common/cuda_support.cuh"
#include "steps/cepstrum.hpp"
#include "steps/fusion.hpp"
#include "steps/row_sums.hpp"

namespace planeflow::detail {
namespace {

/// The values that a thread of `map_values` loads before it stores any.
constexpr std::size_t at_once = 8;

__global__ void map_values(Batch<StepWork> batch, ValueMap general) {
  const StepWork work = batch[blockIdx.x];
  const ValueMap map = general.for_plane(work.extremes);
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
    const float value = work.in.data[i / 3];
    work.out.data[i] = isnan(value) ? value : color_channel(colors[scale(value)], i % 3);
  });
}

/// `team` neighbouring threads, 1, a warp or a block, share the columns that make one value.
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
    if constexpr (team == block_threads) {
      sum = block_sum(sum);
      weights = block_sum(weights);
    } else if constexpr (team > 1) {
      const auto add = [](double a, double b) { return a + b; };
      sum = warp_reduce(sum, add);
      weights = warp_reduce(weights, add);
    }
    if (threadIdx.x % team == 0) out.data[i] = static_cast<float>(sum / weights);
  }
}

/// One column of a row that has been summed.
__device__ float resized_column(const RowSums& layout, const float* row, int columns,
                                unsigned column) {
  const auto piece = static_cast<unsigned>(row[0]);
  float sum = 0;
  float weights = 0;
  for (unsigned span = column; span <= column + 1; ++span) {
    const int begin = max(layout.first(span), 0);
    const int end = min(layout.first(span + 1), columns);
    double all = 0;
    double weighted = 0;
    for (unsigned i = static_cast<unsigned>(begin) / piece; i * piece < static_cast<unsigned>(end);
         ++i) {
      const SpanSums part = *reinterpret_cast<const SpanSums*>(row + layout.sums_at(span, i));
      all += part.all;
      weighted += part.weighted;
    }
    const float share = (layout.share(span, begin) + layout.share(span, end - 1)) / 2;
    sum += static_cast<float>(span == column ? weighted : all - weighted);
    weights += static_cast<float>(end - begin) * (span == column ? share : 1 - share);
  }
  return sum / weights;
}

__global__ void resize_sums(Batch<StepWork> batch, ValueMap map, const Extremes* extremes) {
  const StepWork work = batch[blockIdx.x];
  const Shape& from = work.in.plane;
  const Shape& to = work.out.plane;
  const RowSums layout(from.columns, to.columns);
  const DecibelScale scale =
      map.decibels.for_plane(extremes != nullptr ? extremes + blockIdx.x : nullptr);
  const double factor = map.has_decibels ? 1 : 1.0 / layout.slope();
  const double offset = map.has_decibels ? silent_level - scale.reference_level : 0;
  for_each_in_line(work.out.size(), [&](std::size_t i) {
    const ResizeTaps down(from.rows, to.rows, i / to.columns);
    double sum = 0;
    double weights = 0;
    for (std::size_t row = down.first(); row < down.end(); ++row) {
      const double weight = down.weight(row);
      if (weight == 0) continue;
      sum += weight * resized_column(layout, &work.in(row, 0), static_cast<int>(from.columns),
                                     static_cast<unsigned>(i % to.columns));
      weights += weight;
    }
    work.out.data[i] = static_cast<float>(sum / weights * factor + offset);
  });
}

/// Only tiles whose planes have so many `rows` are made, since `weights` are for those.
__global__ void sum_cosines(Batch<StepWork> batch, Cepstrum cepstrum, std::size_t rows,
                            const float* __restrict__ weights) {
  const StepWork work = batch[blockIdx.x];
  if (work.in.rows.count != rows) return;
  const DecibelScale decibels = cepstrum.decibels.for_plane(work.extremes);
  const std::size_t width = work.out.columns.count;
  for_each_in_line(work.out.size(), [&](std::size_t i) {
    const float* own = weights + (work.out.rows.first + i / width) * rows;
    const float* values = &work.in(0, work.out.columns.first + i % width);
    float sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const float value = values[row * work.in.columns.count];
      sum += own[row] * (cepstrum.takes_decibels ? decibels(value) : value);
    }
    work.out.data[i] = sum;
  });
}

dim3 grid_for_maps(const Batch<StepWork>& batch) {
  const dim3 grid = grid_for_tiles(batch);
  return {grid.x, (grid.y + 3) / 4};
}

}  // namespace

void resize_sums_on_cuda(const ValueMap& map, const Extremes* extremes, const CudaChunk& chunk,
                         const Batch<StepWork>& batch) {
  resize_sums<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, map, extremes);
}

void map_on_cuda(const ValueMap& map, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  map_values<<<grid_for_maps(batch), block_threads, 0, chunk.stream>>>(batch, map);
}

void color_on_cuda(const ColorTable& table, const CudaChunk& chunk, const Batch<StepWork>& batch) {
  color_values<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, table);
}

void cepstrum_on_cuda(const Cepstrum& cepstrum, const CudaChunk& chunk,
                      const Batch<StepWork>& batch) {
  const std::size_t count = batch[0].out.plane.rows;
  std::set<std::size_t> heights;
  for (std::size_t i = 0; i < (batch.alike() ? 1 : batch.count()); ++i)
    heights.insert(batch[i].in.rows.count);
  for (const std::size_t rows : heights) {
    const auto& weights = chunk.state<DeviceArray<float>>(
        "cosines " + std::to_string(count) + ' ' + std::to_string(rows),
        [&] { return DeviceArray<float>(cosine_weights({0, count}, rows), chunk.stream); });
    sum_cosines<<<grid_for_tiles(batch), block_threads, 0, chunk.stream>>>(batch, cepstrum, rows,
                                                                           weights.data());
  }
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
  // A warp for each of a few values would leave most of the GPU idle.
  if (shrinks_by >= block_threads && values <= 1024) {
    const dim3 grid(static_cast<unsigned>(batch.count()), static_cast<unsigned>(values));
    resize_values<block_threads><<<grid, block_threads, 0, chunk.stream>>>(batch);
    return;
  }
  resize_values<32>
      <<<grid_for_lines(batch.count(), 32 * values), block_threads, 0, chunk.stream>>>(batch);
}

}  // namespace planeflow::detail
