// The spectrogram of frames that no block holds, in slices that fit the scratch. A first pass takes
// the samples through the window and leaves some lines for each frame. cuFFT transforms those, or
// they are the lines of a long chirp.

#include <bit>
#include <optional>

#include <planeflow/scratch.hpp>

#include "common/cuda_support.cuh"
#include "fft/cuda_fft.hpp"
#include "fft/direct_dft.cuh"
#include "fft/real_register_fft.cuh"
#include "transforms/spectrogram/chirp_frames.cuh"
#include "transforms/spectrogram/frame_slice.cuh"

namespace planeflow::detail {
namespace {

/// Enough to fill the GPU with each launch. Slices that would stay in its cache are slower.
constexpr std::size_t largest_slice_bytes = 512 * MiB;
constexpr std::size_t frame_alignment_slack = 4 * buffer_alignment;
constexpr unsigned direct_threads = 128;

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

__device__ __forceinline__ float sample_of(const FilteredEntry& entry, unsigned index) {
  return load_constant(entry.run + index) - entry.mean.re - entry.mean.im;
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
    locate_long_frames(slice, stream);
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
    store_long_frames(job, slice, own.bands.data(), own.weights.data());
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
