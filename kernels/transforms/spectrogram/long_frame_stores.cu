// Turns the bins of long frames into the planes' rows.

#include "transforms/spectrogram/frame_slice.cuh"
#include "transforms/spectrogram/strengths.cuh"

namespace planeflow::detail {
namespace {

/// A block turns so many frames by so many bins into as many columns by as many rows.
constexpr unsigned turned_frames = 32;
constexpr unsigned turned_bins = 128;
constexpr unsigned strength_frames = 8;
/// For `bin_of_thread`: a cache line, and a sector of one where the strengths go back in order.
constexpr unsigned bins_together = 16;
constexpr unsigned strengths_together = 4;

/// The bin that a thread of a grid over the bins takes, which may lie beyond the last. So many
/// neighbouring threads take neighbouring values of one row. A part of the bins is followed by its
/// mirror, which may read the same values and then finds them in the cache.
template <unsigned together>
__device__ unsigned bin_of_thread(const Unpacking& unpacking, unsigned thread) {
  const unsigned part = blockIdx.x % 2 == 0 ? blockIdx.x / 2 : gridDim.x - 1 - blockIdx.x / 2;
  const unsigned index = part * turned_bins + thread;
  const auto place = unpacking.radix.divide(index / together);
  return (place.quotient * together + index % together) * unpacking.radix.value() + place.remainder;
}

/// Raises the greatest values of the tiles of a block's frames, of which each lane has one.
__device__ inline void raise_peaks_of_lanes(ExtremeKeys* keys, std::size_t tile, float peak) {
  if (keys == nullptr) return;
  __shared__ float of_thread[block_threads];
  of_thread[threadIdx.x] = peak;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (unsigned i = threadIdx.x; i < blockDim.x; i += 32) peak = fmaxf(peak, of_thread[i]);
  raise_peaks(keys, tile, peak);
}

/// Bins for each `blockIdx.x`, and frames for each `blockIdx.y`. A thread loads one bin of all
/// those frames, and stores one frame of many bins.
__global__ void __launch_bounds__(turned_bins)
    store_bins(const __grid_constant__ FrameSlice slice) {
  constexpr unsigned at_once = 16;
  __shared__ float strengths[turned_frames][turned_bins + 1];
  __shared__ unsigned bins[turned_bins];
  const unsigned first = blockIdx.y * turned_frames;
  const unsigned frames = min(slice.frames - first, turned_frames);
  const unsigned own = bin_of_thread<bins_together>(slice.unpacking, threadIdx.x);
  bins[threadIdx.x] = own;
  const auto bin =
      UnpackedBin::in_rows(slice.unpacking, slice.table, own < slice.framing.bins() ? own : 0);
#pragma unroll 1
  for (unsigned done = 0; done < frames; done += at_once) {
    float values[at_once];
    bin.strengths(slice.spectra + (first + done) * slice.pitch, slice.pitch, frames - done - 1,
                  slice.framing.kept, values);
#pragma unroll
    for (unsigned i = 0; i < at_once; ++i) strengths[done + i][threadIdx.x] = values[i];
  }
  const unsigned frame = min(threadIdx.x % 32, frames - 1);
  const std::size_t tile = slice.tile(first + frame);
  const std::size_t column = slice.column(first + frame);
  const TileView<float> out = slice.batch[tile].out;
  const bool exists = threadIdx.x % 32 < frames && column < out.columns.count;
  const auto rows = static_cast<unsigned>(exists ? out.rows.count : 0);
  float* to = out.data + column;
  float peak = 0;
  const auto store = [&](unsigned i, const auto& map) {
    const unsigned row = bins[i] - static_cast<unsigned>(out.rows.first);
    const float value = strengths[frame][i];
    if (row >= rows) return;
    peak = fmaxf(peak, value);
    to[row * out.columns.count] = map(value);
  };
  __syncthreads();
  if (slice.epilogue.map.changes()) {
#pragma unroll 1
    for (unsigned i = threadIdx.x / 32; i < turned_bins; i += turned_bins / 32)
      store(i, slice.epilogue.map);
  } else {
#pragma unroll 8
    for (unsigned i = threadIdx.x / 32; i < turned_bins; i += turned_bins / 32)
      store(i, [](float value) { return value; });
  }
  raise_peaks_of_lanes(slice.epilogue.keys, tile, peak);
}

/// The same kind of grid, for `sum_bands`.
__global__ void __launch_bounds__(turned_bins)
    find_strengths(const __grid_constant__ FrameSlice slice) {
  const unsigned own = bin_of_thread<strengths_together>(slice.unpacking, threadIdx.x);
  if (own >= slice.framing.bins()) return;
  const unsigned first = blockIdx.y * strength_frames;
  float values[strength_frames];
  UnpackedBin::in_rows(slice.unpacking, slice.table, own)
      .strengths(slice.spectra + first * slice.pitch, slice.pitch, slice.frames - first - 1,
                 slice.framing.kept, values);
#pragma unroll
  for (unsigned i = 0; i < strength_frames; ++i) {
    if (first + i < slice.frames) slice.spare[(first + i) * slice.framing.bins() + own] = values[i];
  }
}

/// A frame for each `blockIdx.x`, and a band for each `team`, which is a warp or the block. The
/// widest bands start first.
__global__ void __launch_bounds__(block_threads)
    sum_bands(const __grid_constant__ FrameSlice slice, const Band* bands,
              const float* __restrict__ weights, unsigned team) {
  const std::size_t tile = slice.tile(blockIdx.x);
  const std::size_t column = slice.column(blockIdx.x);
  const TileView<float> out = slice.batch[tile].out;
  if (column >= out.columns.count) return;
  const std::size_t row = out.rows.count - 1 - (blockIdx.y * block_threads + threadIdx.x) / team;
  const Band band = row < out.rows.count ? bands[out.rows.first + row] : Band{};
  const float* strengths = slice.spare + blockIdx.x * slice.framing.bins() + band.first_bin;
  weights += band.first_weight;
  // In stretches, so that a band of very many bins keeps float32's precision.
  constexpr unsigned at_once = 8;
  double total = 0;
#pragma unroll 1
  for (unsigned first = threadIdx.x % team; first < band.count; first += at_once * team) {
    float part = 0;
#pragma unroll
    for (unsigned j = 0, i = 0; j < at_once; ++j, i += team) {
      const bool is_in = first + i < band.count;
      part = fmaf(is_in ? weights[first + i] : 0, is_in ? strengths[first + i] : 0, part);
    }
    total += part;
  }
  const float sum =
      team > 32 ? block_sum(static_cast<float>(total)) : warp_sum(static_cast<float>(total));
  if (threadIdx.x % team == 0 && row < out.rows.count)
    out.data[row * out.columns.count + column] = slice.epilogue.map(sum);
  raise_peaks_of_lanes(slice.epilogue.keys, tile, sum);
}

}  // namespace

void store_long_frames(const FrameJob& job, const FrameSlice& slice, const Band* bands,
                       const float* weights) {
  const cudaStream_t stream = job.chunk.stream;
  const auto grid = [&](std::size_t together, std::size_t frames) {
    const std::size_t bins =
        round_up(slice.framing.bins(), together * slice.unpacking.radix.value());
    return dim3(static_cast<unsigned>(divide_up(bins, turned_bins)),
                static_cast<unsigned>(divide_up(slice.frames, frames)));
  };
  if (job.tables.mels.bands.empty()) {
    store_bins<<<grid(bins_together, turned_frames), turned_bins, 0, stream>>>(slice);
    return;
  }
  find_strengths<<<grid(strengths_together, strength_frames), turned_bins, 0, stream>>>(slice);
  // A launch lasts as long as its widest band.
  const unsigned team = job.tables.mels.bands.back().count > 3072 ? block_threads : 32;
  const dim3 teams(slice.frames, static_cast<unsigned>(
                                     divide_up(job.batch[0].out.rows.count, block_threads / team)));
  sum_bands<<<teams, block_threads, 0, stream>>>(slice, bands, weights, team);
}

}  // namespace planeflow::detail
