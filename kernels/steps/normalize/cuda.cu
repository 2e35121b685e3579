#include "common/cuda_support.cuh"
#include "steps/normalize/normalize.hpp"

namespace planeflow::detail {
namespace {

constexpr unsigned most_normalizing_threads = 1024;

/// Calls `visit(row, column)` for a thread's share of a grid, without dividing at each place.
template <class Visit>
__device__ void for_each_in_block(std::size_t rows, std::size_t columns, const Visit& visit) {
  if (columns == 0) return;
  const std::size_t down = blockDim.x / columns;
  const std::size_t across = blockDim.x % columns;
  for (std::size_t row = threadIdx.x / columns, column = threadIdx.x % columns; row < rows;) {
    visit(row, column);
    column += across;
    row += down + (column >= columns ? 1 : 0);
    if (column >= columns) column -= columns;
  }
}

/// A block takes a row at a time, or a plane.
__global__ void __launch_bounds__(most_normalizing_threads)
    normalize_values(Batch<StepWork> batch, Normalization how) {
  const StepWork work = batch[blockIdx.x];
  const TileView<float>& out = work.out;
  for (std::size_t turn = blockIdx.y; turn < (how.by_row ? out.rows.count : 1); turn += gridDim.y) {
    const Interval written = how.by_row ? Interval{out.rows.first + turn, 1} : out.rows;
    const Interval measured = how.by_row ? written : work.in.rows;
    NormalizedRows rows(work.in, measured);
    DistanceSums sums;
    for_each_in_block(measured.count, rows.own(),
                      [&](std::size_t row, std::size_t column) { rows.add_to(sums, row, column); });
    sums.count = block_sum(sums.count);
    sums.distances = block_sum(sums.distances);
    sums.squares = block_sum(sums.squares);
    rows.settle(sums, how.ddof, how.epsilon);
    for_each_in_block(written.count, out.columns.count, [&](std::size_t row, std::size_t column) {
      row += written.first;
      column += out.columns.first;
      out(row, column) = rows(row - measured.first, column);
    });
  }
}

}  // namespace

void normalize_on_cuda(const Normalization& normalization, const CudaChunk& chunk,
                       const Batch<StepWork>& batch) {
  const bool by_row = normalization.by_row;
  const std::size_t turns =
      by_row ? largest_in(batch, [](const StepWork& work) { return work.out.rows.count; }) : 1;
  const std::size_t values = largest_in(
      batch, [=](const StepWork& work) { return by_row ? work.in.width() : work.in.size(); });
  // About eight values for each thread.
  const auto threads = static_cast<unsigned>(
      std::min<std::size_t>(32 * divide_up(values, 256), most_normalizing_threads));
  const dim3 grid(static_cast<unsigned>(batch.count()),
                  static_cast<unsigned>(std::min<std::size_t>(turns, 65535)));
  normalize_values<<<grid, threads, 0, chunk.stream>>>(batch, normalization);
}

}  // namespace planeflow::detail
