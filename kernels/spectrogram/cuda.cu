// The spectrogram on a GPU, in tiles of frames that fit the scratch: window, transform, store.

#include <bit>

#include "common/cuda_fft.hpp"
#include "common/cuda_support.cuh"
#include "spectrogram/frames.hpp"

namespace planeflow::detail {
namespace {

/// In samples. Enough to fill the GPU with each launch, and few enough to stay in its cache.
constexpr std::size_t largest_tile = 4 * MiB;
constexpr std::size_t alignment_slack = 3 * buffer_alignment;
/// A block stores so many frames of `block_threads / 32` rows.
constexpr unsigned frames_per_block = 32;

struct DeviceTables {
  DeviceArray<float> window;
  DeviceArray<Band> bands;
  DeviceArray<float> weights;
};

/// Some frames of a run of signals, counted as if each signal had `frames_per_signal`.
struct Tile {
  Framing framing;
  Items<const float> signals;
  Items<float> planes;
  std::size_t first_row;
  std::size_t rows;
  std::size_t first_signal;
  std::size_t frames_per_signal;
  std::size_t first_frame = 0;
  std::size_t frames = 0;
};

__global__ void load_frames(Tile tile, const float* __restrict__ window,
                            float* __restrict__ frames) {
  float* out = frames + blockIdx.x * tile.framing.size;
  const std::size_t in_run = tile.first_frame + blockIdx.x;
  const Span<const float> signal =
      blockIdx.x < tile.frames ? tile.signals[tile.first_signal + in_run / tile.frames_per_signal]
                               : Span<const float>();
  const std::size_t frame = in_run % tile.frames_per_signal;
  for_each_in_line(tile.framing.size, [&](std::size_t i) {
    out[i] = tile.framing.sample(signal, frame, i) * window[i];
  });
}

__global__ void store_rows(Tile tile, const Complex* __restrict__ spectra, const Band* bands,
                           const float* __restrict__ weights) {
  const std::size_t in_tile = std::size_t{blockIdx.x} * frames_per_block + threadIdx.x;
  if (in_tile >= tile.frames) return;
  const std::size_t signal =
      tile.first_signal + (tile.first_frame + in_tile) / tile.frames_per_signal;
  const std::size_t frame = (tile.first_frame + in_tile) % tile.frames_per_signal;
  const std::size_t frames = tile.framing.frames(tile.signals.length(signal));
  if (frame >= frames) return;
  const Complex* spectrum = spectra + in_tile * tile.framing.bins();
  const auto strength_of = [&](std::size_t bin) { return tile.framing.strength(spectrum[bin]); };
  float* out = tile.planes[signal].data() + frame;
  for (std::size_t row = blockIdx.y * blockDim.y + threadIdx.y; row < tile.rows;
       row += std::size_t{gridDim.y} * blockDim.y) {
    const std::size_t own = tile.first_row + row;
    out[row * frames] = tile.framing.level(bands != nullptr ? bands[own].sum(weights, strength_of)
                                                            : strength_of(own));
  }
}

/// A frame's samples, its spectrum and cuFFT's work area, which is far larger for a size with a
/// large prime factor.
std::size_t bytes_per_frame(const Framing& framing) {
  std::size_t rest = framing.size;
  for (const std::size_t factor : {2U, 3U, 5U, 7U}) {
    while (rest % factor == 0) rest /= factor;
  }
  const std::size_t work = (rest == 1 ? 2 : 12) * framing.size * sizeof(Complex);
  return framing.size * sizeof(float) + framing.bins() * sizeof(Complex) + work;
}

void launch(const FrameTables& tables, const CudaChunk& chunk, const Work& work) {
  const Framing framing = tables.framing;
  const auto& on_device = chunk.state<DeviceTables>(tables.key, [&] {
    return DeviceTables{{tables.window, chunk.stream},
                        {tables.bands, chunk.stream},
                        {tables.weights, chunk.stream}};
  });
  Span<std::byte> scratch = work.scratch;
  // A power of two, which no batch's padding can pass.
  const std::size_t most =
      std::bit_floor((scratch.size() - alignment_slack) / bytes_per_frame(framing));
  auto* frames = carve<float>(scratch, most * framing.size);
  auto* spectra = carve<Complex>(scratch, most * framing.bins());
  CudaFft fft(chunk, scratch);
  const std::size_t rows = work.planes.length(0) / framing.frames(work.signals.length(0));
  const dim3 block(frames_per_block, block_threads / frames_per_block);
  const auto row_blocks = static_cast<unsigned>(
      std::min<std::size_t>(divide_up(rows, std::size_t{4} * block.y), 65535));

  for_each_run(work.signals, SIZE_MAX,
               [&](std::size_t first, std::size_t count, std::size_t longest) {
                 Tile tile{framing, work.signals,           work.planes, work.first_row, rows,
                           first,   framing.frames(longest)};
                 for (const std::size_t end = count * tile.frames_per_signal;
                      tile.first_frame < end; tile.first_frame += most) {
                   tile.frames = std::min(most, end - tile.first_frame);
                   const dim3 lines = grid_for_lines(CudaFft::padded(tile.frames), framing.size);
                   load_frames<<<lines, block_threads, 0, chunk.stream>>>(
                       tile, on_device.window.data(), frames);
                   fft.forward(frames, spectra, framing.size, tile.frames);
                   const dim3 grid(static_cast<unsigned>(divide_up(tile.frames, frames_per_block)),
                                   row_blocks);
                   store_rows<<<grid, block, 0, chunk.stream>>>(
                       tile, spectra, tables.bands.empty() ? nullptr : on_device.bands.data(),
                       on_device.weights.data());
                 }
               });
}

}  // namespace

void add_cuda_path(Transform& transform, const std::shared_ptr<const FrameTables>& tables) {
  transform.on_cuda = [tables](const CudaChunk& chunk, const Work& work) {
    launch(*tables, chunk, work);
  };
  transform.device_scratch = [framing = tables->framing](const JobSize& job) {
    const std::size_t all =
        std::min(job.signals, largest_tile) * std::min(framing.frames(job.longest), largest_tile);
    const std::size_t frames = std::min({std::bit_ceil(all), largest_tile / framing.size,
                                         job.scratch_allowance / bytes_per_frame(framing)});
    return std::bit_floor(std::max<std::size_t>(frames, 1)) * bytes_per_frame(framing) +
           alignment_slack;
  };
}

}  // namespace planeflow::detail
