#pragma once

// Every `hop`th column of a bank's rows, for both back ends. A row's spectrum, folded to one
// `hop`th of its size, is the spectrum of just those columns.

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/lines.hpp>

#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// One blocking for all rows. A block gives `columns` columns, from its column `margin` on.
struct DecimatedBlocks {
  DecimatedBlocks(const FilterBank& bank, std::size_t length, std::size_t column_hop);

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t size() const { return folded * hop; }
  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const;

  std::size_t hop;
  std::size_t margin;
  /// The size of the inverse FFT.
  std::size_t folded = 0;
  std::size_t columns = 0;
  Edge edge;
};

/// The bins at which a row's filter is not 0, and where their values are.
struct FilterBand {
  Interval bins{};
  std::size_t first_value = 0;
};

struct FilterBands {
  FilterBands(const FilterBank& bank, std::size_t size);

  [[nodiscard]] std::size_t bytes() const { return values.size() * sizeof(Complex); }

  std::vector<FilterBand> bands;
  std::vector<Complex> values;
};

/// Some blocks of tiles that are alike, counted tile after tile.
struct DecimatedSlice {
  DecimatedBlocks blocks;
  Batch<TransformWork> tiles;
  std::size_t blocks_per_tile = 0;
  /// Those of the tiles' rows.
  const FilterBand* bands = nullptr;
  const Complex* values = nullptr;
  Coefficients kind{};
  Complex* spectra = nullptr;
  std::size_t first = 0;
};

struct SampleBlocks {
  struct Line {
    Samples in;
    std::size_t start = 0;
    Edge edge{};
    Complex* spectrum = nullptr;

    [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t i) const {
      return {extended(in, start + i, edge), 0};
    }
    PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
      spectrum[bin] = value;
    }
  };

  PLANEFLOW_HOST_DEVICE Line operator()(std::size_t number) const {
    const DecimatedBlocks& blocks = slice.blocks;
    const std::size_t block = slice.first + number;
    const TransformWork work = slice.tiles[block / slice.blocks_per_tile];
    const std::size_t column =
        work.out.columns.first + block % slice.blocks_per_tile * blocks.columns;
    return {work.in, (column - blocks.margin) * blocks.hop, blocks.edge,
            slice.spectra + number * blocks.size()};
  }

  DecimatedSlice slice;
};

/// An inverse FFT is a forward one between conjugates.
struct FoldedRows {
  struct Line {
    const Complex* spectrum = nullptr;
    const Complex* values = nullptr;
    Interval bins;
    std::size_t folded = 0;
    Interval kept;
    Coefficients kind{};
    float* out = nullptr;

    [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t bin) const {
      Complex sum{};
      for (std::size_t i = (bin - bins.first) & (folded - 1); i < bins.count; i += folded)
        sum = sum + spectrum[bins.first + i] * values[i];
      return conjugate(sum);
    }

    PLANEFLOW_HOST_DEVICE void store(std::size_t position, Complex value) const {
      const std::size_t i = position - kept.first;
      if (i >= kept.count) return;
      const double power = double{value.re} * value.re + double{value.im} * value.im;
      if (kind == Coefficients::complex) {
        store_coefficient<Coefficients::complex>(conjugate(value), 1, out, i);
      } else if (kind == Coefficients::real) {
        out[i] = value.re;
      } else {
        out[i] = static_cast<float>(kind == Coefficients::power ? power : sqrt(power));
      }
    }
  };

  PLANEFLOW_HOST_DEVICE Line operator()(std::size_t number) const {
    const DecimatedBlocks& blocks = slice.blocks;
    const std::size_t rows = slice.tiles[0].out.rows.count;
    const std::size_t block = slice.first + number / rows;
    const TileView<float> out = slice.tiles[block / slice.blocks_per_tile].out;
    const std::size_t done = block % slice.blocks_per_tile * blocks.columns;
    const std::size_t left = out.columns.count - done;
    const FilterBand band = slice.bands[number % rows];
    return {slice.spectra + number / rows * blocks.size(),
            slice.values + band.first_value,
            band.bins,
            blocks.folded,
            {blocks.margin, left < blocks.columns ? left : blocks.columns},
            slice.kind,
            &out(out.rows.first + number % rows, out.columns.first + done)};
  }

  DecimatedSlice slice;
};

/// So many values of the blocks' spectra are in the scratch at a time, or one block's.
constexpr std::size_t most_spectrum_values = std::size_t{1} << 20U;

/// The tiles are alike, and the two tables are in the back end's memory.
template <class ChunkType>
void decimate_tiles(const FilterBank& bank, const DecimatedBlocks& blocks, Coefficients kind,
                    const FilterBand* bands, const Complex* values, const ChunkType& chunk,
                    const Batch<TransformWork>& tiles, Span<std::byte> scratch) {
  const Tile tile = tiles[0].out.tile();
  const std::size_t at_once = backend_of<ChunkType> == Backend::host
                                  ? 1
                                  : std::max<std::size_t>(most_spectrum_values / blocks.size(), 1);
  DecimatedSlice slice{blocks,
                       tiles,
                       divide_up(tile.columns.count, blocks.columns),
                       bands + bank.rows_of(tile).first,
                       values,
                       kind,
                       carve<Complex>(scratch, at_once * blocks.size())};
  for (const std::size_t end = tiles.count() * slice.blocks_per_tile; slice.first < end;
       slice.first += at_once) {
    const std::size_t count = std::min(at_once, end - slice.first);
    fft_lines(chunk, count, blocks.size(), scratch, SampleBlocks{slice});
    fft_lines(chunk, count * tile.rows.count, blocks.folded, scratch, FoldedRows{slice});
  }
}

void decimate_on_host(const FilterBank& bank, std::size_t hop, Coefficients kind,
                      const HostChunk& chunk, const TransformWork& work, Span<std::byte> scratch);
/// The tiles are alike.
void decimate_on_cuda(const FilterBank& bank, std::size_t hop, Coefficients kind,
                      const CudaChunk& chunk, const Batch<TransformWork>& tiles,
                      Span<std::byte> scratch);

}  // namespace planeflow::detail
