// The spectrogram with cuFFT, in slices of frames that fit the scratch: window, transform, store.

#include <bit>

#include <planeflow/scratch.hpp>

#include "common/cuda_support.cuh"
#include "fft/cuda_fft.hpp"
#include "transforms/spectrogram/complex_frames.hpp"

namespace planeflow::detail {
namespace {

/// In samples. Enough to fill the GPU with each launch, and few enough to stay in its cache.
constexpr std::size_t largest_frame_slice = 4 * MiB;
constexpr std::size_t frame_alignment_slack = 3 * buffer_alignment;
/// A block stores so many frames of `block_threads / 32` rows.
constexpr unsigned frames_per_block = 32;

struct DeviceTables {
  DeviceArray<float> window;
  DeviceArray<Band> bands;
  DeviceArray<float> weights;
};

/// Some frames of a batch, counted as if each tile had `frames_per_tile`.
struct FrameSlice {
  Framing framing;
  Batch<TransformWork> batch;
  std::size_t frames_per_tile;
  std::size_t first_frame = 0;
  std::size_t frames = 0;
};

/// With `filters`, a frame has one block, which first adds up its samples.
template <bool filters>
__global__ void load_frames(FrameSlice slice, const float* __restrict__ window,
                            float* __restrict__ frames) {
  float* out = frames + blockIdx.x * slice.framing.size;
  if (blockIdx.x >= slice.frames) {
    for_each_in_line(slice.framing.size, [&](std::size_t i) { out[i] = 0; });
    return;
  }
  const std::size_t in_batch = slice.first_frame + blockIdx.x;
  const TransformWork work = slice.batch[in_batch / slice.frames_per_tile];
  const std::size_t start =
      slice.framing.start(work.out.columns.first + in_batch % slice.frames_per_tile);
  const Framing& framing = slice.framing;
  if constexpr (filters) {
    double part = 0;
    for (std::size_t i = threadIdx.x; i < framing.window; i += blockDim.x) {
      part += extended(work.in, start + i, framing.edge);
    }
    const double sum = block_sum(part);
    for_each_in_line(framing.size, [&](std::size_t i) {
      out[i] = i < framing.window ? framing.filtered(work.in, start, i, sum) * window[i] : 0.0F;
    });
  } else {
    for_each_in_line(framing.size, [&](std::size_t i) {
      out[i] = i < framing.window ? extended(work.in, start + i, framing.edge) * window[i] : 0.0F;
    });
  }
}

__global__ void store_rows(FrameSlice slice, const Complex* __restrict__ spectra, const Band* bands,
                           const float* __restrict__ weights) {
  const std::size_t in_slice = std::size_t{blockIdx.x} * frames_per_block + threadIdx.x;
  if (in_slice >= slice.frames) return;
  const std::size_t in_batch = slice.first_frame + in_slice;
  const TileView<float> out = slice.batch[in_batch / slice.frames_per_tile].out;
  const std::size_t column = out.columns.first + in_batch % slice.frames_per_tile;
  if (column >= out.columns.end()) return;
  const Complex* spectrum = spectra + in_slice * slice.framing.bins();
  const auto strength_of = [&](std::size_t bin) { return slice.framing.strength(spectrum[bin]); };
  for (std::size_t row = out.rows.first + std::size_t{blockIdx.y} * blockDim.y + threadIdx.y;
       row < out.rows.end(); row += std::size_t{gridDim.y} * blockDim.y) {
    out(row, column) = bands != nullptr ? bands[row].sum(weights, strength_of) : strength_of(row);
  }
}

/// A frame's samples, its spectrum and cuFFT's work area.
std::size_t bytes_per_frame(const Framing& framing) {
  return framing.size * sizeof(float) + framing.bins() * sizeof(Complex) +
         CudaFft::work_bytes(framing.size);
}

const DeviceTables& device_tables(const FrameTables& tables, const CudaChunk& chunk) {
  return chunk.state<DeviceTables>(tables.key, [&] {
    return DeviceTables{{tables.window, chunk.stream},
                        {tables.mels.bands, chunk.stream},
                        {tables.mels.weights, chunk.stream}};
  });
}

}  // namespace

void complex_frames_on_cuda(const FrameTables& tables, bool is_complex, const CudaChunk& chunk,
                            const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  complex_frames(tables.framing, is_complex, device_tables(tables, chunk).window.data(), chunk,
                 batch, scratch);
}

void frames_on_cuda(const FrameTables& tables, const CudaChunk& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  const Framing framing = tables.framing;
  const DeviceTables& on_device = device_tables(tables, chunk);
  // A power of two, which no batch's padding can pass.
  const std::size_t most =
      std::bit_floor((scratch.size() - frame_alignment_slack) / bytes_per_frame(framing));
  auto* frames = carve<float>(scratch, most * framing.size);
  auto* spectra = carve<Complex>(scratch, most * framing.bins());
  CudaFft fft(chunk, scratch);
  const std::size_t rows = batch[0].out.rows.count;
  const dim3 block(frames_per_block, block_threads / frames_per_block);
  const auto row_blocks = static_cast<unsigned>(
      std::min<std::size_t>(divide_up(rows, std::size_t{4} * block.y), 65535));

  FrameSlice slice{framing, batch, largest_in(batch, [](const TransformWork& work) {
                     return work.out.columns.count;
                   })};
  for (const std::size_t end = batch.count() * slice.frames_per_tile; slice.first_frame < end;
       slice.first_frame += most) {
    slice.frames = std::min(most, end - slice.first_frame);
    const dim3 lines = grid_for_lines(CudaFft::padded(slice.frames), framing.size);
    const float* window = on_device.window.data();
    if (framing.filters()) {
      load_frames<true><<<lines.x, block_threads, 0, chunk.stream>>>(slice, window, frames);
    } else {
      load_frames<false><<<lines, block_threads, 0, chunk.stream>>>(slice, window, frames);
    }
    fft.forward(frames, spectra, framing.size, slice.frames);
    const dim3 grid(static_cast<unsigned>(divide_up(slice.frames, frames_per_block)), row_blocks);
    store_rows<<<grid, block, 0, chunk.stream>>>(
        slice, spectra, tables.mels.bands.empty() ? nullptr : on_device.bands.data(),
        on_device.weights.data());
  }
}

std::size_t frames_cuda_scratch(const Framing& framing, const ScratchRequest& request) {
  const std::size_t all =
      request.tiles * std::min(framing.frames(request.longest), largest_frame_slice);
  const std::size_t frames = std::min({std::bit_ceil(all), largest_frame_slice / framing.size,
                                       request.allowance / bytes_per_frame(framing)});
  return std::bit_floor(std::max<std::size_t>(frames, 1)) * bytes_per_frame(framing) +
         frame_alignment_slack;
}

}  // namespace planeflow::detail
