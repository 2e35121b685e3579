#pragma once

// The spectrogram by complex FFTs, for both back ends: of complex samples, which give all bins with
// 0 Hz in the middle, and wherever the phases are kept.

#include <planeflow/lines.hpp>

#include "transforms/spectrogram/frames.hpp"

namespace planeflow::detail {

struct ComplexFrame {
  Framing framing;
  bool is_complex = true;
  const float* window = nullptr;
  TransformWork work;
  std::size_t column = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    index -= framing.lead;
    if (index >= framing.window) return {};
    const auto sample = [this](std::size_t at) {
      return is_complex ? complex_sample(work.in, at) : Complex{work.in[at], 0};
    };
    return window[index] *
           extended(work.in.length, framing.start(column) + index, framing.edge, sample);
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    std::size_t row = is_complex ? bin + framing.size / 2 : bin;
    if (row >= framing.size) row -= framing.size;
    if (row - work.out.rows.first >= work.out.rows.count) return;
    work.out(row, column) = framing.keeps_phase ? value.re : framing.strength(value);
    if (work.out.plane.channels == 2) work.out(row, column, 1) = value.im;
  }
};

struct ComplexFrames {
  Framing framing;
  bool is_complex = true;
  const float* window = nullptr;
  Batch<TransformWork> tiles;

  PLANEFLOW_HOST_DEVICE ComplexFrame operator()(std::size_t frame) const {
    const Interval columns = tiles[0].out.columns;
    return {framing, is_complex, window, tiles[frame / columns.count],
            columns.first + frame % columns.count};
  }
};

/// `window` is in the back end's memory.
template <class ChunkType>
void complex_frames(const Framing& framing, bool is_complex, const float* window,
                    const ChunkType& chunk, const Batch<TransformWork>& batch,
                    Span<std::byte> scratch) {
  for (std::size_t first = 0; first < batch.count();) {
    const Batch<TransformWork> tiles = batch.alike_from(first, batch.count());
    fft_lines(chunk, tiles.count() * tiles[0].out.columns.count, framing.size, scratch,
              ComplexFrames{framing, is_complex, window, tiles});
    first += tiles.count();
  }
}

void complex_frames_on_cuda(const FrameTables& tables, bool is_complex, const CudaChunk& chunk,
                            const Batch<TransformWork>& batch, Span<std::byte> scratch);

}  // namespace planeflow::detail
