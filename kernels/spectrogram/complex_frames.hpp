#pragma once

// The spectrogram of complex samples, for both back ends. It has all bins, with 0 Hz in the middle.

#include <planeflow/lines.hpp>

#include "spectrogram/frames.hpp"

namespace planeflow::detail {

struct ComplexFrame {
  Framing framing;
  const float* window = nullptr;
  TransformWork work;
  std::size_t column = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    if (index >= framing.window) return {};
    return window[index] * extended(work.in.length, framing.start(column) + index, framing.edge,
                                    [this](std::size_t at) { return complex_sample(work.in, at); });
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    std::size_t row = bin + framing.size / 2;
    if (row >= framing.size) row -= framing.size;
    if (row - work.out.rows.first < work.out.rows.count)
      work.out(row, column) = framing.strength(value);
  }
};

struct ComplexFrames {
  Framing framing;
  const float* window = nullptr;
  Batch<TransformWork> tiles;

  PLANEFLOW_HOST_DEVICE ComplexFrame operator()(std::size_t frame) const {
    const Interval columns = tiles[0].out.columns;
    return {framing, window, tiles[frame / columns.count], columns.first + frame % columns.count};
  }
};

/// `window` is in the back end's memory.
template <class ChunkType>
void complex_frames(const Framing& framing, const float* window, const ChunkType& chunk,
                    const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  for (std::size_t first = 0; first < batch.count();) {
    const Batch<TransformWork> tiles = batch.alike_from(first, batch.count());
    fft_lines(chunk, tiles.count() * tiles[0].out.columns.count, framing.size, scratch,
              ComplexFrames{framing, window, tiles});
    first += tiles.count();
  }
}

void complex_frames_on_cuda(const FrameTables& tables, const CudaChunk& chunk,
                            const Batch<TransformWork>& batch, Span<std::byte> scratch);

}  // namespace planeflow::detail
