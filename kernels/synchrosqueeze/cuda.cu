// Synchrosqueezing on a GPU. A block sums a strip of columns in its shared memory, so that it reads
// each coefficient once and writes each value once.

#include "synchrosqueeze/reassignment.hpp"

namespace planeflow::synchrosqueeze {
namespace {

constexpr unsigned strip = 32;
constexpr unsigned warps = 8;
/// A warp loads so many rows before it adds any.
constexpr unsigned ahead = 8;

struct Strips {
  /// Of the first tile.
  TileView<float> out;
  Interval columns;
  Rows rows;
  /// The rows whose sums a block has. Where a tile has more, each share reads all coefficients.
  unsigned share;
  float gain;
  const Level* levels;
  const Complex* coefficients;
  const Complex* derivatives;
};

/// The grid is strips by tiles by shares. The warps find their rows' targets side by side, and add
/// in turn, so that no sum needs an atomic and each run rounds alike.
__global__ void __launch_bounds__(strip* warps, 4) sum_strips(const Strips job) {
  extern __shared__ Complex strip_sums[];
  Complex* sums = strip_sums + threadIdx.x;
  const std::size_t first_kept = std::size_t{blockIdx.z} * job.share;
  const std::size_t kept = min(job.out.rows.count - first_kept, std::size_t{job.share});
  for (std::size_t row = threadIdx.y; row < kept; row += warps) sums[row * strip] = {};

  Rows rows = job.rows;
  rows.begin += static_cast<float>(first_kept);
  rows.end = rows.begin + static_cast<float>(kept);
  const Level level = job.levels[blockIdx.y];
  const std::size_t count = job.out.plane.rows;
  const std::size_t column = std::size_t{blockIdx.x} * strip + threadIdx.x;
  const bool is_inside = column < job.columns.count;
  for (std::size_t round = 0; round < count; round += std::size_t{warps} * ahead) {
    const std::size_t first = round + std::size_t{threadIdx.y} * ahead;
    const std::size_t start = (blockIdx.y * count + first) * job.columns.count + column;
    Complex w[ahead]{};
    Complex d[ahead]{};
    int targets[ahead];
#pragma unroll
    for (unsigned i = 0; i < ahead; ++i) {
      targets[i] = Rows::dropped;
      if (!is_inside || first + i >= count) continue;
      w[i] = job.coefficients[start + i * job.columns.count];
      d[i] = job.derivatives[start + i * job.columns.count];
    }
#pragma unroll
    for (unsigned i = 0; i < ahead; ++i) {
      if (is_inside && first + i < count) targets[i] = rows.target(rows.ratio(level, w[i], d[i]));
    }
    for (unsigned turn = 0; turn < warps; ++turn) {
      __syncthreads();
      if (turn != threadIdx.y) continue;
#pragma unroll
      for (unsigned i = 0; i < ahead; ++i) {
        if (targets[i] == Rows::dropped) continue;
        Complex& sum = sums[static_cast<std::size_t>(targets[i]) * strip];
        sum = sum + level.factor * w[i];
      }
    }
  }
  __syncthreads();

  if (!is_inside) return;
  float* top = &job.out(job.out.rows.first + first_kept, job.columns.first + column) +
               blockIdx.y * job.out.size();
  for (std::size_t row = threadIdx.y; row < kept; row += warps) {
    top[row * job.out.columns.count] = level.value(sums[row * strip], job.gain);
  }
}

}  // namespace

void Reassignment::squeeze(const CudaChunk& chunk, const Batch<TransformWork>& tiles,
                           Interval columns, const Level* levels, Span<std::byte> scratch) const {
  const TransformWork work = tiles[0];
  const Interval all{0, work.out.plane.rows};
  auto* w = carve<Complex>(scratch, tiles.count() * all.count * columns.count);
  auto* d = carve<Complex>(scratch, tiles.count() * all.count * columns.count);
  const auto into = [&](Complex* values) {
    return Batch(tiles.count(), wavelet_work(work, all, columns, values), tiles.in_stride());
  };
  coefficients->on_cuda(chunk, into(w), scratch);
  derivatives->on_cuda(chunk, into(d), scratch);

  // The engine reports a failure of these calls, as it does that of a launch.
  int most_bytes = 48 * 1024;
  cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, chunk.device);
  cudaFuncSetAttribute(sum_strips, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes);
  constexpr std::size_t row_bytes = strip * sizeof(Complex);
  const auto parts = [](std::size_t count, std::size_t each) {
    return static_cast<unsigned>((count + each - 1) / each);
  };
  const unsigned shares = parts(work.out.rows.count, most_bytes / row_bytes);
  const unsigned share = parts(work.out.rows.count, shares);
  const dim3 grid(parts(columns.count, strip), static_cast<unsigned>(tiles.count()),
                  parts(work.out.rows.count, share));
  sum_strips<<<grid, dim3(strip, warps), share * row_bytes, chunk.stream>>>(
      {work.out, columns, rows_of(work.out), share, static_cast<float>(gain), levels, w, d});
}

void Reassignment::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::synchrosqueeze
