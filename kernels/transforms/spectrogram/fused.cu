// The spectrogram in one kernel, for the usual sizes of FFT. A block takes some frames through the
// window, the FFT, their strengths and the mel bands, all in shared memory.
//
// A frame's even and odd samples are the two parts of a complex signal of half its size. That has
// `high * low` points, and `low` threads transform it in a pass of each factor.

#include <vector>

#include <planeflow/detail/register_fft.cuh>

#include "common/cuda_support.cuh"
#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {
namespace {

/// A mel band whose weights have been padded with zeros, so that they are loaded four at a time.
struct alignas(8) PaddedBand {
  std::uint16_t first_bin;
  std::uint16_t fours;
  std::uint32_t first_four;
};

struct FusedFrameTables {
  /// Halved, which the separation of the two parts would else have to do, and padded with zeros.
  DeviceArray<float> window;
  /// Between the passes, and for that separation.
  DeviceArray<Complex> between;
  DeviceArray<Complex> after;
  DeviceArray<PaddedBand> bands;
  DeviceArray<float> weights;
};

struct FusedFrames {
  Framing framing;
  Batch<TransformWork> batch;
  Epilogue epilogue;
  unsigned blocks_per_tile;
  const float2* window;
  const float2* between;
  const float2* after;
  /// Null without mels.
  const PaddedBand* bands;
  const float4* weights;
};

template <unsigned high_, unsigned low_, unsigned frames_>
struct FrameShape {
  static constexpr unsigned high = high_;
  static constexpr unsigned low = low_;
  /// Of one block.
  static constexpr unsigned frames = frames_;
  static constexpr unsigned threads = frames * low;
  static constexpr unsigned points = high * low;
  /// With these pitches neither pass has a bank conflict.
  static constexpr unsigned pitch = (high + 7) / 8 * 8 + 1;
  static constexpr unsigned frame_pitch = low * pitch;

  __device__ static unsigned place_of(unsigned bin) { return bin + bin / high * (pitch - high); }
};

/// Calls `visit` with the shape for an FFT of this size, and returns whether there is one.
template <class Visit>
bool with_frame_shape(std::size_t size, const Visit& visit) {
  const auto try_each = [&](auto... shapes) {
    return ((size == 2 * decltype(shapes)::points && (visit(shapes), true)) || ...);
  };
  return try_each(FrameShape<16, 8, 32>(), FrameShape<20, 10, 16>(), FrameShape<16, 16, 16>(),
                  FrameShape<32, 16, 8>(), FrameShape<32, 32, 4>());
}

/// For frames that cannot be loaded as they lie: at an end of the signal, or filtered.
template <class Shape>
__device__ __forceinline__ void stage_frames(const Framing& framing, const Samples& in,
                                             std::size_t start, float* staged) {
  for (unsigned frame = threadIdx.x / 32; frame < Shape::frames; frame += Shape::threads / 32) {
    const std::size_t first = start + frame * framing.hop;
    double sum = 0;
    if (framing.remove_dc) {
      for (unsigned i = threadIdx.x % 32; i < framing.window; i += 32) {
        sum += extended(in, first + i, framing.edge);
      }
      sum = warp_reduce(sum, [](double a, double b) { return a + b; });
    }
    for (unsigned i = threadIdx.x % 32; i < 2 * Shape::points; i += 32) {
      float sample = 0;
      if (i < framing.window) {
        sample = framing.filters() ? framing.filtered(in, first, i, sum)
                                   : extended(in, first + i, framing.edge);
      }
      staged[2 * frame * Shape::frame_pitch + i] = sample;
    }
  }
}

/// Thread `lane` of a frame gets every `low`th point of it, under the window.
template <class Shape>
__device__ __forceinline__ void load_frame(const FusedFrames& job, const Samples& in,
                                           std::size_t start, Complex* shared,
                                           Complex (&v)[Shape::high]) {
  const Framing& framing = job.framing;
  const unsigned frame = threadIdx.x / Shape::low;
  const unsigned lane = threadIdx.x % Shape::low;
  const float* run = held_run(in, start, (Shape::frames - 1) * framing.hop + framing.size);
  const bool as_they_lie = run != nullptr && !framing.filters();
  if (as_they_lie && framing.hop % 2 == 0 &&
      reinterpret_cast<std::uintptr_t>(run) % sizeof(float2) == 0) {
    const float2* pairs = reinterpret_cast<const float2*>(run + frame * framing.hop) + lane;
#pragma unroll
    for (std::size_t i = 0; i < Shape::high; ++i) {
      const float2 pair = __ldg(pairs + i * Shape::low);
      v[i] = {pair.x, pair.y};
    }
  } else if (as_they_lie) {
    const float* samples = run + frame * framing.hop + std::size_t{2} * lane;
#pragma unroll
    for (std::size_t i = 0; i < Shape::high; ++i) {
      v[i] = {__ldg(samples + 2 * i * Shape::low), __ldg(samples + 2 * i * Shape::low + 1)};
    }
  } else {
    stage_frames<Shape>(framing, in, start, &shared->re);
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < Shape::high; ++i) {
      v[i] = shared[frame * Shape::frame_pitch + i * Shape::low + lane];
    }
    __syncthreads();
  }
#pragma unroll
  for (std::size_t i = 0; i < Shape::high; ++i) {
    const float2 window = __ldg(job.window + lane + i * Shape::low);
    v[i] = {v[i].re * window.x, v[i].im * window.y};
  }
}

__device__ inline Complex load_turn(const float2* table) {
  const float2 turn = __ldg(table);
  return {turn.x, turn.y};
}

/// Leaves the FFT of each frame's points in `own`, at `place_of` each bin.
template <class Shape>
__device__ __forceinline__ void transform_frame(const FusedFrames& job, Complex (&v)[Shape::high],
                                                Complex* own) {
  const unsigned lane = threadIdx.x % Shape::low;
  register_fft(v);
#pragma unroll
  for (std::size_t i = 0; i < Shape::high; ++i) {
    own[lane * Shape::pitch + i] =
        i == 0 ? v[0] : times(v[i], load_turn(job.between + lane + i * Shape::low));
  }
  __syncthreads();
#pragma unroll
  for (unsigned part = 0; part < Shape::high; part += Shape::low) {
    Complex column[Shape::low];
#pragma unroll
    for (unsigned i = 0; i < Shape::low; ++i) column[i] = own[i * Shape::pitch + part + lane];
    register_fft(column);
#pragma unroll
    for (unsigned i = 0; i < Shape::low; ++i) own[i * Shape::pitch + part + lane] = column[i];
  }
  __syncthreads();
}

/// Replaces the block's FFTs by the strengths of the real frames' bins, `points + 1` for each.
template <class Shape>
__device__ __forceinline__ void find_strengths(const FusedFrames& job, Complex* shared) {
  const unsigned frame = threadIdx.x / Shape::low;
  const unsigned lane = threadIdx.x % Shape::low;
  const Complex* own = shared + frame * Shape::frame_pitch;
  // Each thread has a bin and its mirror for each turn. The last turn is for the middle bin.
  constexpr unsigned turns = Shape::high / 2 + 1;
  const auto bin_of = [&](unsigned turn) {
    return turn * Shape::low + (turn + 1 < turns ? lane : 0);
  };
  Complex bins[turns][2];
#pragma unroll
  for (unsigned turn = 0; turn < turns; ++turn) {
    const unsigned bin = bin_of(turn);
    const Complex a = own[Shape::place_of(turn * Shape::low) + bin - turn * Shape::low];
    const Complex b =
        conjugate(own[turn == 0 && lane == 0 ? 0 : Shape::place_of(Shape::points - bin)]);
    const Complex odd = times(times_i(b - a), load_turn(job.after + bin));
    bins[turn][0] = a + b + odd;
    bins[turn][1] = a + b - odd;
  }
  __syncthreads();
  float* strengths = &shared->re + frame * (Shape::points + 1);
  const auto store = [&](const auto& strength_of) {
#pragma unroll
    for (unsigned turn = 0; turn < turns; ++turn) {
      if (turn + 1 < turns) strengths[bin_of(turn)] = strength_of(bins[turn][0]);
      if (turn + 1 == turns && lane > 0) continue;
      strengths[Shape::points - bin_of(turn)] = strength_of(bins[turn][1]);
    }
  };
  if (job.framing.magnitude) {
    store([](Complex z) { return hypotf(z.re, z.im); });
  } else {
    store([](Complex z) { return fmaf(z.re, z.re, z.im * z.im); });
  }
  __syncthreads();
}

__device__ inline float sum_band(const FusedFrames& job, unsigned row, const float* strengths) {
  const PaddedBand band = job.bands[row];
  const float4* weights = job.weights + band.first_four;
  const float* bins = strengths + band.first_bin;
  float sum = 0;
#pragma unroll 2
  for (unsigned left = band.fours; left > 0; --left, ++weights, bins += 4) {
    const float4 four = __ldg(weights);
    sum = fmaf(four.w, bins[3],
               fmaf(four.z, bins[2], fmaf(four.y, bins[1], fmaf(four.x, bins[0], sum))));
  }
  return sum;
}

template <class Shape>
__global__ void __launch_bounds__(Shape::threads)
    fused_frames(const __grid_constant__ FusedFrames job) {
  __shared__ Complex shared[Shape::frames * Shape::frame_pitch];
  const unsigned tile = blockIdx.x / job.blocks_per_tile;
  const std::size_t before = std::size_t{blockIdx.x % job.blocks_per_tile} * Shape::frames;
  {
    const TransformWork work = job.batch[tile];
    if (before >= work.out.columns.count) return;
    Complex v[Shape::high];
    load_frame<Shape>(job, work.in, job.framing.start(work.out.columns.first + before), shared, v);
    transform_frame<Shape>(job, v, shared + threadIdx.x / Shape::low * Shape::frame_pitch);
  }
  find_strengths<Shape>(job, shared);

  // Neighbouring threads now take neighbouring frames, which lie side by side in the plane.
  const TileView<float> out = job.batch[tile].out;
  const unsigned frame = threadIdx.x % Shape::frames;
  const float* strengths = &shared->re + frame * (Shape::points + 1);
  const auto end = static_cast<unsigned>(before + frame < out.columns.count ? out.rows.end() : 0);
  auto row = static_cast<unsigned>(out.rows.first + threadIdx.x / Shape::frames);
  float peak = 0;
  const bool maps = job.epilogue.map.changes();
  for (float* to = out.data + (row - out.rows.first) * out.columns.count + before + frame;
       row < end; row += Shape::low, to += Shape::low * out.columns.count) {
    const float value = job.bands == nullptr ? strengths[row] : sum_band(job, row, strengths);
    peak = fmaxf(peak, value);
    *to = maps ? job.epilogue.map(value) : value;
  }
  raise_peak(job.epilogue.keys, tile, peak);
}

template <class Shape>
FusedFrameTables make_frame_tables(const FrameTables& tables, cudaStream_t stream) {
  std::vector<float> window(tables.framing.size);
  std::ranges::transform(tables.window, window.begin(), [](float height) { return height / 2; });
  std::vector<Complex> between;
  std::vector<Complex> after;
  for (std::size_t i = 0; i < Shape::points; ++i) {
    between.push_back(on_unit_circle(i / Shape::low * (i % Shape::low), Shape::points));
    after.push_back(on_unit_circle(i, tables.framing.size));
  }
  std::vector<PaddedBand> bands;
  std::vector<float> weights;
  for (const Band& band : tables.mels.bands) {
    // No band has bin 0, and the number of the others is a multiple of 4.
    const std::size_t padded = round_up(band.count, 4);
    const std::size_t first = std::min<std::size_t>(band.first_bin, Shape::points + 1 - padded);
    const std::size_t at = weights.size();
    bands.push_back({static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(padded / 4),
                     static_cast<std::uint32_t>(at / 4)});
    weights.resize(at + padded);
    std::copy_n(tables.mels.weights.data() + band.first_weight, band.count,
                weights.data() + at + band.first_bin - first);
  }
  return {{window, stream}, {between, stream}, {after, stream}, {bands, stream}, {weights, stream}};
}

}  // namespace

bool has_fused_frames(const Framing& framing) {
  return with_frame_shape(framing.size, [](auto /*shape*/) {});
}

void fused_frames_on_cuda(const FrameTables& tables, const Epilogue& epilogue,
                          const CudaChunk& chunk, const Batch<TransformWork>& batch) {
  with_frame_shape(tables.framing.size, [&]<class Shape>(Shape /*shape*/) {
    const auto& own = chunk.state<FusedFrameTables>(
        tables.key, [&] { return make_frame_tables<Shape>(tables, chunk.stream); });
    const std::size_t widest =
        largest_in(batch, [](const TransformWork& work) { return work.out.columns.count; });
    const FusedFrames job{tables.framing,
                          batch,
                          epilogue,
                          static_cast<unsigned>(divide_up(widest, Shape::frames)),
                          reinterpret_cast<const float2*>(own.window.data()),
                          reinterpret_cast<const float2*>(own.between.data()),
                          reinterpret_cast<const float2*>(own.after.data()),
                          tables.mels.bands.empty() ? nullptr : own.bands.data(),
                          reinterpret_cast<const float4*>(own.weights.data())};
    const auto blocks = static_cast<unsigned>(batch.count() * job.blocks_per_tile);
    fused_frames<Shape><<<blocks, Shape::threads, 0, chunk.stream>>>(job);
  });
}

}  // namespace planeflow::detail
