// The ambiguity function on a GPU. A plane's rows have an odd length, so a few columns fill no
// sector of the cache. Where the FFTs give no more than that at a time, a slab of them goes to the
// scratch, and a second kernel writes long runs of each row.

#include "transforms/ambiguity/surface.hpp"

namespace planeflow::ambiguity {
namespace {

/// A slab interleaves so many lines, as the FFTs' threads do, and so has a `float4` for each bin.
constexpr unsigned group = 4;
constexpr unsigned warp = 32;
constexpr unsigned warps = 8;
/// A block turns so many delays of `warp` bins into runs of rows.
constexpr unsigned run_length = 256;

template <bool folds>
struct LineIntoSlab {
  Delay<folds> delay;
  float* squares;

  [[nodiscard]] __device__ Complex load(std::size_t index) const { return delay.load(index); }
  __device__ void store(std::size_t bin, Complex value) const {
    squares[bin * group] = squared_magnitude(value);
  }
};

template <bool folds>
struct LinesIntoSlab {
  Delays<folds> delays;
  float* slab = nullptr;

  __device__ LineIntoSlab<folds> operator()(std::size_t line) const {
    const Delay<folds> delay = delays(line);
    return {delay, slab + line / group * group * delay.bins + line % group};
  }
};

/// A warp sets those of the columns from `first` to before `end` that the tile has of this row.
/// Its stores are aligned.
template <class ValueOf>
__device__ void write_run(const TileView<float>& out, unsigned row, int first, int end,
                          const ValueOf& value_of) {
  first = max(first, static_cast<int>(out.columns.first));
  end = min(end, static_cast<int>(out.columns.end()));
  if (row - out.rows.first >= out.rows.count || first >= end) return;
  float* start = &out(row, static_cast<std::size_t>(first));
  const auto lead =
      static_cast<int>(reinterpret_cast<std::uintptr_t>(start) / sizeof(float) % warp);
#pragma unroll
  for (int step = 0; step <= int{run_length}; step += warp) {
    const int i = step + static_cast<int>(threadIdx.x) - lead;
    if (i >= 0 && i < end - first) start[i] = value_of(first + i);
  }
}

/// The grid is runs by bands of bins by tiles.
__global__ void __launch_bounds__(warp* warps)
    spread_slab(const Batch<TransformWork> tiles, Interval delays, const float4* slab) {
  __shared__ float4 fours[warp][run_length / group + 1];
  const TileView<float> out = tiles[blockIdx.z].out;
  const auto bins = static_cast<unsigned>(out.plane.rows);
  const unsigned before = blockIdx.x * run_length;
  const unsigned count = min(static_cast<unsigned>(delays.count) - before, run_length);
  slab += (blockIdx.z * delays.count + before) / group * bins + std::size_t{blockIdx.y} * warp +
          threadIdx.x;
  float4 squares[run_length / group / warps];
#pragma unroll
  for (unsigned i = 0; i < run_length / group / warps; ++i) {
    squares[i] = slab[std::size_t{min(i * warps + threadIdx.y, count / group - 1)} * bins];
  }
#pragma unroll
  for (unsigned i = 0; i < run_length / group / warps; ++i) {
    const float4 four = squares[i];
    fours[threadIdx.x][i * warps + threadIdx.y] = {sqrtf(four.x), sqrtf(four.y), sqrtf(four.z),
                                                   sqrtf(four.w)};
  }
  __syncthreads();

  const auto middle = static_cast<int>(out.plane.columns / 2);
  const int least = static_cast<int>(delays.first + before);
  const int right = middle + least;
  const int left = middle - least;
  for (unsigned own = threadIdx.y; own < warp; own += warps) {
    const unsigned bin = blockIdx.y * warp + own;
    const auto* values = reinterpret_cast<const float*>(fours[own]);
    write_run(out, row_of(bin, bins), right, right + static_cast<int>(count),
              [&](int column) { return values[column - right]; });
    write_run(out, row_of(bins - bin, bins), left + 1 - static_cast<int>(count),
              min(left + 1, middle), [&](int column) { return values[left - column]; });
  }
}

template <bool folds>
void fft_in_slabs(const CudaChunk& chunk, const Delays<folds>& all, Span<std::byte> scratch) {
  const auto parts = [](std::size_t count, std::size_t each) { return (count + each - 1) / each; };
  const std::size_t bins = all.bins();
  const std::size_t room = scratch.size() / (bins * sizeof(float4)) * group;
  if (room == 0 || !fft_stores_slivers(chunk, bins)) {
    return fft_lines(chunk, all.lines(), bins, scratch, all);
  }
  // No tile has a column for the delays that fill the last group.
  const std::size_t count = parts(all.of_a_tile.count, group) * group;
  const std::size_t tiles = std::max<std::size_t>(room / count, 1);
  for (std::size_t tile = 0; tile < all.tiles.count(); tile += tiles) {
    for (std::size_t done = 0; done < count && !chunk.cancelled(); done += room) {
      const Delays<folds> some{all.tiles.alike_from(tile, tiles),
                               {all.of_a_tile.first + done, std::min(room, count - done)},
                               all.signals + tile * all.tiles[0].in.length};
      fft_lines(chunk, some.lines(), bins, {},
                LinesIntoSlab<folds>{some, reinterpret_cast<float*>(scratch.data())});
      const dim3 grid(static_cast<unsigned>(parts(some.of_a_tile.count, run_length)),
                      static_cast<unsigned>(bins / warp),
                      static_cast<unsigned>(some.tiles.count()));
      spread_slab<<<grid, dim3(warp, warps), 0, chunk.stream>>>(
          some.tiles, some.of_a_tile, reinterpret_cast<const float4*>(scratch.data()));
    }
  }
}

}  // namespace

void Surface::run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                          Span<std::byte> scratch) const {
  run(chunk, batch, scratch,
      [&](const auto& delays, Span<std::byte> rest) { fft_in_slabs(chunk, delays, rest); });
}

}  // namespace planeflow::ambiguity
