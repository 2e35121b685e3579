#pragma once

// Synchrosqueezing, for both back ends. Two wavelet transforms put some columns of coefficients and
// of their derivatives into the scratch, where they are also summed.

#include <cmath>
#include <memory>

#include <planeflow/lines.hpp>
#include <planeflow/logarithm.hpp>

namespace planeflow::synchrosqueeze {

struct SampleMagnitude {
  const float* samples;
  std::size_t stride;

  PLANEFLOW_HOST_DEVICE double operator()(std::size_t tile, std::size_t index) const {
    return fabsf(samples[tile * stride + index]);
  }
};

struct Greater {
  PLANEFLOW_HOST_DEVICE double operator()(double a, double b) const { return a > b ? a : b; }
};

/// Coefficients are multiplied by `factor`, so that their squares stay within float32's range.
struct Level {
  float factor;
  float squared_threshold;
};

struct LevelOfPeak {
  const double* peaks;
  double threshold;
  Level* levels;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t tile) const {
    const float factor = normalising_factor(static_cast<float>(peaks[tile]));
    const double least = threshold * peaks[tile] * factor;
    levels[tile] = {factor, static_cast<float>(least * least)};
  }
};

/// The sums of some columns of some alike tiles. A line is a row, counted through all the tiles.
struct Sums {
  Interval rows;
  std::size_t columns;
  /// From one line to the next.
  std::size_t pitch;
  Complex* values;
  const Level* levels;

  /// No power of two, so that the rows of a column do not displace each other in a cache.
  static std::size_t pitch_of(std::size_t columns) { return columns < 512 ? columns : columns | 8; }
};

struct Clear {
  Sums sums;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t column) const {
    sums.values[line * sums.pitch + column] = {};
  }
};

/// Where the rows lie.
struct Rows {
  static constexpr int dropped = -1;

  /// In radians per sample.
  float first;
  /// Rows for each factor of e. It is negative if they fall.
  float density;
  /// Those of the tile.
  float begin;
  float end;

  /// A coefficient's frequency, as a multiple of the first row's. Neither this nor `target` has a
  /// branch, so that the host's loops vectorise.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float ratio(Level level, Complex coefficient,
                                                  Complex derivative) const {
    constexpr float below_all_rows = 1e-30F;
    const Complex w = level.factor * coefficient;
    const Complex d = level.factor * derivative;
    const float square = squared_magnitude(w);
    const float found = (d.im * w.re - d.re * w.im) / (square * first);
    const float loud = square > level.squared_threshold ? found : 0;
    return loud > below_all_rows ? loud : below_all_rows;
  }

  /// The tile's row for it.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE int target(float ratio) const {
    const float place = natural_log(ratio) * density + 0.5F;
    const float from_begin = place >= begin ? place - begin : float{dropped};
    return static_cast<int>(place < end ? from_begin : float{dropped});
  }
};

/// Adds the coefficients of `count` rows to the sums.
struct Reassign {
  Sums sums;
  Rows rows{};
  std::size_t count = 0;
  const Complex* coefficients = nullptr;
  const Complex* derivatives = nullptr;

  /// On a GPU one thread owns a column, so no sum needs an atomic. Neighbouring rows often move to
  /// the same one, and are then added in a register. It loads several rows before it adds any,
  /// since no load can pass a store.
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t tile, std::size_t column) const {
    constexpr std::size_t ahead = 8;
    const Level level = sums.levels[tile];
    Complex* own = sums.values + tile * sums.rows.count * sums.pitch + column;
    std::size_t held = 0;
    Complex sum = own[0];
    for (std::size_t row = 0; row < count; row += ahead) {
      Complex w[ahead]{};
      Complex d[ahead]{};
      for (std::size_t i = 0; i < ahead; ++i) {
        if (row + i >= count) continue;
        const std::size_t at = (tile * count + row + i) * sums.columns + column;
        w[i] = coefficients[at];
        d[i] = derivatives[at];
      }
      for (std::size_t i = 0; i < ahead; ++i) {
        const int target = rows.target(rows.ratio(level, w[i], d[i]));
        if (row + i >= count || target == Rows::dropped) continue;
        if (const std::size_t next = static_cast<std::size_t>(target) * sums.pitch; next != held) {
          own[held] = sum;
          held = next;
          sum = own[held];
        }
        sum = sum + level.factor * w[i];
      }
    }
    own[held] = sum;
  }

  /// The same for all columns of one tile.
  void on_host() const;
};

struct Finish {
  Sums sums;
  float gain = 0;
  float* out = nullptr;
  /// Of the tiles.
  std::size_t width = 0;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t column) const {
    const float square = squared_magnitude(sums.values[line * sums.pitch + column]);
    out[line * width + column] = sqrtf(square) * gain / sums.levels[line / sums.rows.count].factor;
  }
};

struct Reassignment {
  static constexpr std::size_t most_tiles = 128;

  /// Both give complex coefficients, on the same rows.
  std::shared_ptr<const Transform> coefficients;
  std::shared_ptr<const Transform> derivatives;
  double threshold = 0;
  /// From one row to the next, of the logarithm of the frequency.
  double step = 0;
  double gain = 0;
  /// In Hz, or 1.
  double sample_rate = 1;

  /// The rows whose coefficients are in the scratch together. On the host few of them stay in a
  /// cache, and a GPU needs all of them to be busy.
  static std::size_t band(Backend backend, std::size_t rows) {
    return backend == Backend::host ? std::min<std::size_t>(rows, 8) : rows;
  }
  static std::size_t bytes_per_column(Backend backend, std::size_t rows) {
    // One more byte for each row covers the sums' pitch.
    return rows * (sizeof(Complex) + 1) + band(backend, rows) * 2 * sizeof(Complex);
  }
  /// The scratch that does not grow with the columns: the peaks, the gaps between arrays, and the
  /// least that the wavelet transforms need. Those also get a fifth of the rest.
  [[nodiscard]] std::size_t fixed_bytes(Backend backend, std::size_t length) const {
    return carved_bytes<double>(most_tiles * fold_room) + carved_bytes<Level>(most_tiles) +
           3 * carved_bytes<float>(1) +
           coefficients->scratch_bytes({backend, most_tiles, length, 0});
  }

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const;
  [[nodiscard]] Rows rows_of(const Tile& tile) const;

  template <class ChunkType>
  void run(const ChunkType& chunk, const Batch<TransformWork>& batch, Span<std::byte> all) const {
    constexpr Backend backend = backend_of<ChunkType>;
    for (std::size_t first = 0; first < batch.count();) {
      const auto [in, out] = batch[first];
      const std::size_t bytes = (all.size() - fixed_bytes(backend, in.length)) / 5 * 4;
      const std::size_t room =
          std::max<std::size_t>(bytes / bytes_per_column(backend, out.plane.rows), 1);
      const Batch<TransformWork> tiles =
          batch.alike_from(first, std::clamp<std::size_t>(room / out.columns.count, 1, most_tiles));
      Span<std::byte> scratch = all;
      auto* peaks = carve<double>(scratch, tiles.count() * fold_room);
      auto* levels = carve<Level>(scratch, tiles.count());
      fold_lines(chunk, tiles.count(), in.length, SampleMagnitude{in.data, tiles.in_stride()},
                 Greater{}, peaks);
      for_each_index(chunk, 1, tiles.count(), LevelOfPeak{peaks, threshold, levels});
      for (std::size_t column = out.columns.first; column < out.columns.end(); column += room) {
        run_columns(chunk, tiles, {column, std::min(room, out.columns.end() - column)}, levels,
                    scratch);
      }
      first += tiles.count();
    }
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;

  template <class ChunkType>
  void run_columns(const ChunkType& chunk, const Batch<TransformWork>& tiles, Interval columns,
                   const Level* levels, Span<std::byte> scratch) const {
    const Samples in = tiles[0].in;
    const TileView<float> out = tiles[0].out;
    const Rows rows = rows_of(out);
    const std::size_t lines = tiles.count() * out.rows.count;
    const std::size_t pitch = Sums::pitch_of(columns.count);
    const Sums sums{out.rows, columns.count, pitch, carve<Complex>(scratch, lines * pitch), levels};
    const std::size_t at_once = band(backend_of<ChunkType>, out.plane.rows);
    auto* w = carve<Complex>(scratch, tiles.count() * at_once * columns.count);
    auto* d = carve<Complex>(scratch, tiles.count() * at_once * columns.count);
    for_each_index(chunk, lines, columns.count, Clear{sums});
    for (std::size_t row = 0; row < out.plane.rows && !chunk.cancelled(); row += at_once) {
      const Tile part{
          {out.plane.rows, in.length, 2}, {row, std::min(at_once, out.plane.rows - row)}, columns};
      const Interval held = coefficients->samples(in.length, part);
      const Samples samples{in.length, held, in.data + held.first};
      const Reassign reassign{sums, rows, part.rows.count, w, d};
      if constexpr (backend_of<ChunkType> == Backend::host) {
        coefficients->on_host(chunk, {samples, {part, &w->re}}, scratch);
        derivatives->on_host(chunk, {samples, {part, &d->re}}, scratch);
        reassign.on_host();
      } else {
        const auto into = [&](Complex* values) {
          return Batch<TransformWork>(tiles.count(), {samples, {part, &values->re}},
                                      tiles.in_stride());
        };
        coefficients->on_cuda(chunk, into(w), scratch);
        derivatives->on_cuda(chunk, into(d), scratch);
        for_each_index(chunk, tiles.count(), columns.count, reassign);
      }
    }
    for_each_index(chunk, lines, columns.count,
                   Finish{sums, static_cast<float>(gain), &out(out.rows.first, columns.first),
                          out.columns.count});
  }
};

}  // namespace planeflow::synchrosqueeze
