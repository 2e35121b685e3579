#include "common/cuda_support.cuh"
#include "transforms/averaging/slice.hpp"

namespace planeflow::detail {
namespace {

/// `team` neighbouring threads share a run: a power of two up to a warp, or the whole block.
__global__ void __launch_bounds__(1024)
    add_up_runs(const __grid_constant__ SliceSums slice, Interval columns, std::size_t runs,
                unsigned team) {
  const std::size_t own = (std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) / team;
  // A slice has fewer than 2^32 values. Spare threads repeat the last run, for the shuffles.
  auto index = static_cast<unsigned>(min(own, runs - 1));
  const auto next = [&index](std::size_t size) {
    const unsigned digit = index % static_cast<unsigned>(size);
    index /= static_cast<unsigned>(size);
    return digit;
  };
  const unsigned channel = next(slice.channels);
  const std::size_t column = columns.first + next(columns.count);
  const unsigned row = next(slice.rows.count);
  const SliceSums::Run run =
      slice.run(index, row, column, slice.runs.terms_of({column, 1}), channel);
  const unsigned member = threadIdx.x % team;
  const auto stride = static_cast<unsigned>(slice.channels);
  double sum = 0;
#pragma unroll 8
  for (unsigned i = member; i < static_cast<unsigned>(run.count); i += team)
    sum += run.values[std::size_t{i} * stride];
  if (team > 32) sum = block_sum(sum);
  for (unsigned step = team > 32 ? 0 : team / 2; step > 0; step /= 2)
    sum += __shfl_xor_sync(~0U, sum, static_cast<int>(step));
  if (member == 0 && own < runs) run.finish(sum);
}

/// A block for each segment. Of complex samples, the odd threads have the imaginary parts.
__global__ void __launch_bounds__(1024) center_segments(const SegmentCentering segments) {
  const float* __restrict__ from = segments.from(blockIdx.x);
  float* __restrict__ to = segments.to(blockIdx.x);
  const auto floats = static_cast<unsigned>(segments.length);
  const bool is_real = segments.parts == 1 || threadIdx.x % 2 == 0;
  // Counted from the first sample, the sum keeps its digits.
  const double first = segments.exact(is_real ? from : from + 1);
  double sum = 0;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < floats; i += blockDim.x)
    sum += segments.exact(from + i) - first;
  const double real = block_sum(is_real ? sum : 0);
  const double imaginary = block_sum(is_real ? 0 : sum);
  const double mean = segments.mean(is_real ? real : imaginary);
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < floats; i += blockDim.x)
    to[i] = static_cast<float>(segments.exact(from + i) - first - mean);
}

}  // namespace

void add_up(const CudaChunk& chunk, const SliceSums& slice) {
  const Interval columns = slice.columns();
  const std::size_t runs = slice.tiles * slice.rows.count * columns.count * slice.channels;
  const std::size_t length = slice.terms.count / columns.count;
  unsigned team = 1;
  while (team < 32 && std::size_t{16} * team <= length) team *= 2;
  if (length >= 8192) team = 1024;
  const unsigned threads = std::max(team, block_threads);
  add_up_runs<<<static_cast<unsigned>(divide_up(runs * team, threads)), threads, 0, chunk.stream>>>(
      slice, columns, runs, team);
}

void center(const CudaChunk& chunk, const SegmentCentering& segments) {
  const std::size_t threads = std::min<std::size_t>(32 * divide_up(segments.length, 256), 1024);
  center_segments<<<static_cast<unsigned>(segments.tiles * segments.count),
                    static_cast<unsigned>(threads), 0, chunk.stream>>>(segments);
}

}  // namespace planeflow::detail
