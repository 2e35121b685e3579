// Synchrosqueezing on a GPU. A block sums a strip of columns in its shared memory, so that it reads
// each coefficient once and writes each value once.

#include "transforms/synchrosqueeze/reassignment.hpp"

namespace planeflow::synchrosqueeze {
namespace {

constexpr unsigned strip = 32;
constexpr unsigned warps = 8;
constexpr unsigned block_threads = strip * warps;
/// A warp loads so many rows before it adds any.
constexpr unsigned ahead = 8;

struct Strips {
  /// Of the first tile.
  TileView<float> out;
  Interval columns;
  Rows rows{};
  /// The rows whose sums a block has. Where a tile has more, each share reads all coefficients.
  unsigned share = 0;
  float gain = 0;
  const Level* levels = nullptr;
  const Complex* coefficients = nullptr;
  const Complex* derivatives = nullptr;
};

/// Some neighbouring rows of one column.
struct Moves {
  Complex values[ahead]{};
  int places[ahead]{};

  /// Of up to `left` rows, from the coefficient `start` on.
  __device__ __forceinline__ void find(const Strips& job, Rows rows, Level level, std::size_t start,
                                       unsigned left) {
    const auto pitch = static_cast<unsigned>(job.columns.count);
    Complex derivatives[ahead];
#pragma unroll
    for (unsigned i = 0; i < ahead; ++i) {
      const unsigned offset = min(i, left - 1) * pitch;
      values[i] = (job.coefficients + start)[offset];
      derivatives[i] = (job.derivatives + start)[offset];
    }
#pragma unroll
    for (unsigned i = 0; i < ahead; ++i) {
      const int target = rows.target(rows.ratio(level, values[i], derivatives[i]));
      places[i] = (i < left ? target : Rows::dropped) * int{strip};
      values[i] = level.factor * values[i];
    }
  }

  /// The other warps wait meanwhile. So this has no branch, and a spare row takes what is dropped.
  __device__ __forceinline__ void add_to(Complex* sums) const {
#pragma unroll
    for (unsigned i = 0; i < ahead; ++i) sums[places[i]] = sums[places[i]] + values[i];
  }
};

/// The grid is strips by tiles by shares. The warps find their rows' targets side by side, and add
/// in turn, so that no sum needs an atomic and each run rounds alike.
__global__ void __launch_bounds__(block_threads, 4) sum_strips(const Strips job) {
  extern __shared__ Complex strip_sums[];
  Complex* sums = strip_sums + strip + threadIdx.x;
  const unsigned first_kept = blockIdx.z * job.share;
  const unsigned kept = min(static_cast<unsigned>(job.out.rows.count) - first_kept, job.share);
  for (unsigned at = threadIdx.y * strip; at < kept * strip; at += block_threads) sums[at] = {};

  Rows rows = job.rows;
  rows.begin += static_cast<float>(first_kept);
  rows.end = rows.begin + static_cast<float>(kept);
  const Level level = job.levels[blockIdx.y];
  const auto count = static_cast<unsigned>(job.out.plane.rows);
  const std::size_t column = std::size_t{blockIdx.x} * strip + threadIdx.x;
  const bool is_inside = column < job.columns.count;
  for (unsigned round = 0; round < count; round += warps * ahead) {
    const unsigned first = round + threadIdx.y * ahead;
    const bool has_rows = is_inside && first < count;
    const std::size_t line = std::size_t{blockIdx.y} * count + first;
    Moves moves;
    if (has_rows) moves.find(job, rows, level, line * job.columns.count + column, count - first);
    for (unsigned turn = 0; turn < warps && round + turn * ahead < count; ++turn) {
      __syncthreads();
      if (has_rows && turn == threadIdx.y) moves.add_to(sums);
    }
  }
  __syncthreads();

  if (!is_inside) return;
  float* to = &job.out(job.out.rows.first + first_kept + threadIdx.y, job.columns.first + column) +
              blockIdx.y * job.out.size();
  for (unsigned at = threadIdx.y * strip; at < kept * strip; at += block_threads) {
    *to = level.value(sums[at], job.gain);
    to += warps * job.out.columns.count;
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
  const unsigned shares = parts(work.out.rows.count, most_bytes / row_bytes - 1);
  const unsigned share = parts(work.out.rows.count, shares);
  const dim3 grid(parts(columns.count, strip), static_cast<unsigned>(tiles.count()),
                  parts(work.out.rows.count, share));
  sum_strips<<<grid, dim3(strip, warps), (share + 1) * row_bytes, chunk.stream>>>(
      {work.out, columns, rows_of(work.out), share, static_cast<float>(gain), levels, w, d});
}

void Reassignment::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                               Span<std::byte> scratch) const {
  run(chunk, batch, scratch);
}

}  // namespace planeflow::synchrosqueeze
