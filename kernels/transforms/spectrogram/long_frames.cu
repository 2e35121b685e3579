// The spectrogram of frames that no block holds, in slices that fit the scratch. A first pass takes
// the samples through the window and leaves some lines for each frame. cuFFT transforms those, or
// they are the lines of a long chirp. The last kernels turn their bins into the plane's rows.

#include <bit>
#include <optional>

#include <planeflow/scratch.hpp>

#include "common/cuda_support.cuh"
#include "fft/cuda_fft.hpp"
#include "fft/direct_dft.cuh"
#include "fft/real_register_fft.cuh"
#include "transforms/spectrogram/chirp_frames.cuh"
#include "transforms/spectrogram/cuda_paths.hpp"
#include "transforms/spectrogram/frame_samples.cuh"

namespace planeflow::detail {
namespace {

/// Enough to fill the GPU with each launch. Slices that would stay in its cache are slower.
constexpr std::size_t largest_slice_bytes = 512 * MiB;
constexpr std::size_t frame_alignment_slack = 4 * buffer_alignment;
constexpr unsigned direct_threads = 128;
/// A block turns so many frames by so many bins into as many columns by as many rows.
constexpr unsigned turned_frames = 32;
constexpr unsigned turned_bins = 128;
constexpr unsigned strength_frames = 8;
/// For `bin_of_thread`: a cache line, and a sector of one where the strengths go back in order.
constexpr unsigned bins_together = 16;
constexpr unsigned strengths_together = 4;

struct LongFrameTables {
  /// Empty before cuFFT, which has the next two.
  std::optional<ChirpPlan> chirp;
  DirectPlan direct;
  unsigned window;
  Unpacking unpacking;
  DeviceArray<Complex> table;
  DeviceArray<Band> bands;
  DeviceArray<float> weights;
};

/// Some frames of a batch, counted as if each tile had `frames_per_tile`.
struct FrameSlice {
  Framing framing;
  Batch<TransformWork> batch;
  Epilogue epilogue;
  std::size_t frames_per_tile;
  const Complex* table;
  Unpacking unpacking;
  /// What the transform leaves of each frame, `pitch` values apart.
  Complex* spectra;
  std::size_t pitch;
  /// Room for each frame's samples, and later for its strengths.
  float* spare;
  /// Where each frame's samples lie, and what the first pass has yet to take from them.
  FilteredEntry* runs;
  /// Whether the first pass can do that.
  bool subtracts;
  std::size_t first_frame = 0;
  unsigned frames = 0;

  [[nodiscard]] __device__ std::size_t tile(unsigned frame) const {
    return (first_frame + frame) / frames_per_tile;
  }
  /// Counted from the tile's first.
  [[nodiscard]] __device__ std::size_t column(unsigned frame) const {
    return (first_frame + frame) % frames_per_tile;
  }
  [[nodiscard]] __device__ std::size_t start(const TransformWork& work, unsigned frame) const {
    return framing.start(work.out.columns.first + column(frame));
  }
};

/// A long window has only one block, so each thread keeps many loads in flight, here and below.
__device__ Complex mean_of_window(const Framing& framing, const float* __restrict__ samples,
                                  Worker worker) {
  if (!framing.remove_dc) return {};
  double sum = 0;
#pragma unroll 16
  for (unsigned i = worker.index; i < static_cast<unsigned>(framing.window); i += worker.count)
    sum += samples[i];
  return split_mean(framing.mean(block_sum(sum)));
}

/// Filters a window that is held as it lies.
__device__ void stage_held_window(const Framing& framing, const float* __restrict__ samples,
                                  Complex mean, Worker worker, float* __restrict__ staged) {
  const auto count = static_cast<unsigned>(framing.window);
  const float kept = kept_share(framing);
#pragma unroll 8
  for (unsigned i = worker.index; i < count; i += worker.count)
    staged[i] = filtered_sample(samples[i], samples[i > 0 ? i - 1 : 0], mean, kept);
  for (unsigned i = count + worker.index; i < framing.size; i += worker.count) staged[i] = 0;
}

__device__ __forceinline__ float sample_of(const FilteredEntry& entry, unsigned index) {
  return load_constant(entry.run + index) - entry.mean.re - entry.mean.im;
}

/// Finds where the samples of frame `blockIdx.x` lie, and stages them if they do not.
__global__ void __launch_bounds__(1024) stage_frames(const __grid_constant__ FrameSlice slice) {
  const Framing& framing = slice.framing;
  const TransformWork work = slice.batch[slice.tile(blockIdx.x)];
  const std::size_t start = slice.start(work, blockIdx.x);
  const Worker worker{blockIdx.y * blockDim.x + threadIdx.x, gridDim.y * blockDim.x};
  const float* held = held_run(work.in, start, framing.window);
  const Complex mean = held != nullptr ? mean_of_window(framing, held, worker) : Complex{};
  const bool is_plain = framing.preemphasis == 0 && (slice.subtracts || !framing.remove_dc);
  const float* run = is_plain ? held_run(work.in, start, framing.size) : nullptr;
  float* staged = slice.spare + blockIdx.x * framing.size;
  if (worker.index == 0)
    slice.runs[blockIdx.x] = run != nullptr ? FilteredEntry{run, mean} : FilteredEntry{staged, {}};
  if (run != nullptr) return;
  if (held != nullptr && framing.filters())
    return stage_held_window(framing, held, mean, worker, staged);
  const FrameSamples samples(framing, work.in, start);
  const double sum = framing.remove_dc ? block_sum(samples.sum(worker)) : 0;
  samples.visit(worker, static_cast<unsigned>(framing.size), sum,
                [&](unsigned i, float sample) { staged[i] = sample; });
}

/// Four frames for each `blockIdx.y`, which share the window, and `width` columns of them for each
/// `blockIdx.x`. Beyond the last frame and the last column, threads repeat those.
__global__ void __launch_bounds__(direct_threads, 4)
    direct_columns(const __grid_constant__ FrameSlice slice,
                   const __grid_constant__ DirectPlan plan, const float* __restrict__ window,
                   Divisor width) {
  auto* pairs = reinterpret_cast<Complex*>(dynamic_shared_memory());
  const auto own = width.divide(threadIdx.x);
  const unsigned column = min(blockIdx.x * width.value() + own.remainder, plan.columns - 1);
  const auto frame_of = [&](unsigned i) { return min(4 * blockIdx.y + i, slice.frames - 1); };
  const unsigned row_step = 4 * width.value();
  const unsigned radix = slice.unpacking.radix.value();
  const bool works = own.quotient < plan.bands();
  FilteredEntry samples[4];
  Complex* columns[4];
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    samples[i] = slice.runs[frame_of(i)];
    columns[i] = pairs + (i * width.value() + own.remainder);
  }
#pragma unroll 4
  for (unsigned term = works ? own.quotient : plan.rows; term < plan.rows; term += plan.bands()) {
    const bool has_mirror = term > 0 && 2 * term < radix;
    const unsigned sample = term * plan.columns + column;
    const unsigned mirror = has_mirror ? (radix - term) * plan.columns + column : sample;
    const Complex heights{window[sample], has_mirror ? window[mirror] : 0};
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      columns[i][std::size_t{term} * row_step] = {sample_of(samples[i], sample) * heights.re,
                                                  sample_of(samples[i], mirror) * heights.im};
    }
  }
  __syncthreads();
  if (!works || blockIdx.x * width.value() + own.remainder > column) return;
  DirectRows rows{};
  direct_dft(plan, slice.table, own.quotient, columns, row_step, rows);
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    store_direct_rows(plan, slice.table, own.quotient, column, rows[i],
                      slice.spectra + frame_of(i) * slice.pitch + column, plan.columns);
  }
}

/// The same for a compiled radix, with a frame for each `blockIdx.x` and a column for each thread.
__global__ void __launch_bounds__(block_threads, 2)
    compiled_columns(const __grid_constant__ FrameSlice slice,
                     const __grid_constant__ DirectPlan plan, const float* __restrict__ window) {
  const unsigned column = blockIdx.y * block_threads + threadIdx.x;
  if (column >= plan.columns) return;
  const FilteredEntry samples = slice.runs[blockIdx.x];
  Complex* to = slice.spectra + blockIdx.x * slice.pitch;
  with_radix(CompiledBeforeCufft(), slice.unpacking.radix.value(), [&](auto constant) {
    constexpr unsigned radix = decltype(constant)::value;
    float x[radix];
#pragma unroll
    for (unsigned i = 0, at = column; i < radix; ++i, at += plan.columns)
      x[i] = sample_of(samples, at) * load_constant(window + at);
    Complex rows[radix / 2 + 1];
    real_fft(x, rows);
#pragma unroll
    for (unsigned i = 1, at = plan.twiddles + column + plan.columns; i <= radix / 2;
         ++i, at += plan.columns)
      rows[i] = times(rows[i], load_constant(slice.table + at));
#pragma unroll
    for (unsigned i = 0, at = column; i <= radix / 2; ++i, at += plan.columns) to[at] = rows[i];
  });
}

/// A frame for each `blockIdx.x`, as in the next two.
__global__ void __launch_bounds__(block_threads, 2)
    spread_columns(const __grid_constant__ FrameSlice slice,
                   const __grid_constant__ ChirpPlan plan) {
  const unsigned column = blockIdx.y * block_threads + threadIdx.x;
  if (column >= plan.line.size()) return;
  spread_column(plan, slice.table, column, slice.runs[blockIdx.x].run,
                slice.spectra + blockIdx.x * slice.pitch);
}

/// The teams are a power of two, so each has a line.
__global__ void __launch_bounds__(1024, 1)
    convolve_lines(const __grid_constant__ FrameSlice slice, const __grid_constant__ Teams teams,
                   const Complex* filters) {
  const TeamFft fft(teams, slice.table, reinterpret_cast<Complex*>(dynamic_shared_memory()),
                    {threadIdx.x, blockDim.x});
  const unsigned first =
      (blockIdx.y * teams.count + min(fft.team(), teams.count - 1)) * teams.plan.size();
  Complex* line = slice.spectra + blockIdx.x * slice.pitch + first;
  TeamPoints v;
#pragma unroll
  for (unsigned j = 0; j < TeamPlan::points; ++j) v[j] = line[fft.point(j)];
  fft.convolve(v, filters + first);
  if (!fft.has_team()) return;
#pragma unroll
  for (unsigned j = 0; j < TeamPlan::points; ++j) line[fft.point(j)] = v[j];
}

__global__ void __launch_bounds__(block_threads, 2)
    gather_columns(const __grid_constant__ FrameSlice slice,
                   const __grid_constant__ ChirpPlan plan) {
  const unsigned column = blockIdx.y * block_threads + threadIdx.x;
  if (column >= plan.line.size()) return;
  gather_column(plan, slice.table, column, slice.spectra + blockIdx.x * slice.pitch);
}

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

LongFrameTables make_long_tables(const FrameJob& job) {
  const FrameTables& tables = job.tables;
  const std::size_t size = tables.framing.size;
  FftTable table;
  std::optional<ChirpPlan> chirp;
  DirectPlan direct;
  unsigned window = 0;
  Unpacking unpacking;
  if (job.method == FrameMethod::long_chirp) {
    allow_shared_bytes(convolve_lines, job.shared_bytes);
    unpacking = chirp.emplace(tables, ChirpPlan::long_radix, table).unpacking;
  } else {
    unpacking.radix = Divisor(radix_before_cufft(size));
    direct = DirectPlan(size, unpacking.radix.value(), table);
    unpacking.columns = direct.columns;
    window = table.add_reals(tables.window, size);
  }
  const cudaStream_t stream = job.chunk.stream;
  return {chirp,
          direct,
          window,
          unpacking,
          {table.values(), stream},
          {tables.mels.bands, stream},
          {tables.mels.weights, stream}};
}

/// What the frames of a slice take of the scratch.
struct SliceRoom {
  SliceRoom(const Framing& framing, FrameMethod method) : samples(framing.size) {
    if (method == FrameMethod::long_chirp) {
      line = *ChirpPlan::line_size(framing, lines);
      return;
    }
    const unsigned radix = radix_before_cufft(framing.size);
    lines = radix / 2 + 1;
    line = framing.size / radix;
    work_bytes = CudaFft::work_bytes(line);
  }

  /// cuFFT takes some spare ones.
  [[nodiscard]] std::size_t all_lines(std::size_t frames) const {
    return work_bytes > 0 ? CudaFft::padded(frames * lines) : frames * lines;
  }
  [[nodiscard]] std::size_t bytes(std::size_t frames) const {
    return frames * (samples * sizeof(float) + sizeof(FilteredEntry)) +
           all_lines(frames) * (line * sizeof(Complex) + work_bytes) + frame_alignment_slack;
  }
  /// As many as fit, which leaves few spare lines.
  [[nodiscard]] std::size_t frames_in(std::size_t room) const {
    constexpr std::size_t most_in_grid = 65535;
    std::size_t frames = 0;
    for (std::size_t step = most_in_grid / 2 + 1; step > 0; step /= 2)
      frames += bytes(frames + step) <= room ? step : 0;
    return frames;
  }

  std::size_t samples;
  /// Of each frame, and the values and cuFFT's work area of each line.
  std::size_t lines = ChirpPlan::long_radix;
  std::size_t line = 0;
  std::size_t work_bytes = 0;
};

void launch_staging(const FrameSlice& slice, cudaStream_t stream) {
  // A frame that loses its mean has one block, which first adds up its samples.
  const bool sums = slice.framing.remove_dc;
  const dim3 grid = grid_for_lines(slice.frames, sums ? 1 : divide_up(slice.framing.size, 16));
  stage_frames<<<grid, sums ? 1024 : block_threads, 0, stream>>>(slice);
}

void launch_first_pass(const FrameSlice& slice, const LongFrameTables& own, cudaStream_t stream) {
  const DirectPlan& plan = own.direct;
  const auto* window = reinterpret_cast<const float*>(slice.table + own.window);
  if (std::ranges::count(CompiledBeforeCufft::all, own.unpacking.radix.value()) > 0) {
    const dim3 grid(slice.frames, static_cast<unsigned>(divide_up(plan.columns, block_threads)));
    compiled_columns<<<grid, block_threads, 0, stream>>>(slice, plan, window);
    return;
  }
  const std::size_t width = round_down(direct_threads / plan.bands(), 8);
  const dim3 grid(static_cast<unsigned>(divide_up(plan.columns, width)), (slice.frames + 3) / 4);
  direct_columns<<<grid, direct_threads, 4 * width * plan.rows * sizeof(Complex), stream>>>(
      slice, plan, window, Divisor(width));
}

void launch_chirp(const FrameSlice& slice, const ChirpPlan& plan, cudaStream_t stream) {
  const dim3 columns(slice.frames,
                     static_cast<unsigned>(divide_up(plan.line.size(), block_threads)));
  spread_columns<<<columns, block_threads, 0, stream>>>(slice, plan);
  const Teams teams(plan.line, std::bit_floor(std::clamp(block_threads / plan.line.threads.value(),
                                                         1U, ChirpPlan::long_radix)));
  convolve_lines<<<dim3(slice.frames, ChirpPlan::long_radix / teams.count), teams.threads(),
                   teams.bytes(), stream>>>(slice, teams, slice.table + plan.filter);
  gather_columns<<<columns, block_threads, 0, stream>>>(slice, plan);
}

void launch_stores(const FrameJob& job, const LongFrameTables& own, const FrameSlice& slice) {
  const cudaStream_t stream = job.chunk.stream;
  const auto grid = [&](std::size_t together, std::size_t frames) {
    const std::size_t bins = round_up(slice.framing.bins(), together * own.unpacking.radix.value());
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
  const dim3 bands(slice.frames, static_cast<unsigned>(
                                     divide_up(job.batch[0].out.rows.count, block_threads / team)));
  sum_bands<<<bands, block_threads, 0, stream>>>(slice, own.bands.data(), own.weights.data(), team);
}

}  // namespace

void frames_through_scratch(const FrameJob& job, Span<std::byte> scratch) {
  const Framing& framing = job.tables.framing;
  const cudaStream_t stream = job.chunk.stream;
  const auto& own =
      job.chunk.state<LongFrameTables>(job.tables.key, [&] { return make_long_tables(job); });
  const SliceRoom room(framing, job.method);
  const std::size_t most = room.frames_in(scratch.size());
  FrameSlice slice{framing,
                   job.batch,
                   job.epilogue,
                   job.widest,
                   own.table.data(),
                   own.unpacking,
                   carve<Complex>(scratch, room.all_lines(most) * room.line),
                   room.lines * room.line,
                   carve<float>(scratch, most * framing.size),
                   carve<FilteredEntry>(scratch, most),
                   !own.chirp};
  CudaFft fft(job.chunk, scratch);

  for (const std::size_t end = job.batch.count() * job.widest; slice.first_frame < end;
       slice.first_frame += most) {
    slice.frames = static_cast<unsigned>(std::min(most, end - slice.first_frame));
    launch_staging(slice, stream);
    if (own.chirp) {
      launch_chirp(slice, *own.chirp, stream);
    } else {
      const std::size_t lines = slice.frames * room.lines;
      check_cuda(
          cudaMemsetAsync(slice.spectra + lines * room.line, 0,
                          (CudaFft::padded(lines) - lines) * room.line * sizeof(Complex), stream),
          "cudaMemsetAsync");
      launch_first_pass(slice, own, stream);
      fft.inverse(slice.spectra, room.line, lines);
    }
    launch_stores(job, own, slice);
  }
}

// Which of the two methods a size takes may depend on the GPU.
std::size_t frame_scratch_bytes(const Framing& framing, const ScratchRequest& request) {
  const std::size_t all = request.tiles * std::min(framing.frames(request.longest), MiB);
  const auto bytes_for = [&](FrameMethod method) {
    const SliceRoom room(framing, method);
    const std::size_t fitting =
        room.frames_in(std::min<std::size_t>(request.allowance, largest_slice_bytes));
    return room.bytes(std::max<std::size_t>(std::min(fitting, all), 1));
  };
  const bool has_chirp = ChirpPlan::line_size(framing, ChirpPlan::long_radix).has_value();
  return std::max(bytes_for(FrameMethod::cufft),
                  has_chirp ? bytes_for(FrameMethod::long_chirp) : 0);
}

}  // namespace planeflow::detail
