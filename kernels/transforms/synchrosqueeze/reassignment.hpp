#pragma once

// What both back ends share of synchrosqueezing. Two wavelet transforms put some columns of
// coefficients and of their derivatives into the scratch, and each back end sums them in its way.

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

  /// What the plane has for a sum of such coefficients.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float value(Complex sum, float gain) const {
    return sqrtf(squared_magnitude(sum)) * gain * (1 / factor);
  }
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

/// A GPU's quick forms are within a few units in the last place, which is enough to choose a row.
PLANEFLOW_HOST_DEVICE inline float quick_quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

PLANEFLOW_HOST_DEVICE inline float quick_log(float value) {
#ifdef __CUDA_ARCH__
  return __logf(value);
#else
  return natural_log(value);
#endif
}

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
    const float found = quick_quotient(d.im * w.re - d.re * w.im, square * first);
    const float loud = square > level.squared_threshold ? found : 0;
    return loud > below_all_rows ? loud : below_all_rows;
  }

  /// The tile's row for it.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE int target(float ratio) const {
    const float place = quick_log(ratio) * density + 0.5F;
    const float from_begin = place >= begin ? place - begin : float{dropped};
    return static_cast<int>(place < end ? from_begin : float{dropped});
  }
};

struct Reassignment {
  static constexpr std::size_t most_tiles = 128;
  /// So many rows stay in a cache.
  static constexpr std::size_t host_band = 8;

  /// Both give complex coefficients, on the same rows.
  std::shared_ptr<const Transform> coefficients;
  std::shared_ptr<const Transform> derivatives;
  double threshold = 0;
  /// From one row to the next, of the logarithm of the frequency.
  double step = 0;
  double gain = 0;
  /// In Hz, or 1.
  double sample_rate = 1;

  /// A GPU has the coefficients of all rows in the scratch. The host has those of a band, and the
  /// sums, whose pitch one more byte for each row covers.
  static std::size_t bytes_per_column(Backend backend, std::size_t rows) {
    if (backend == Backend::cuda) return rows * 2 * sizeof(Complex);
    return rows * (sizeof(Complex) + 1) + std::min(rows, host_band) * 2 * sizeof(Complex);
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
    for (std::size_t done = 0; done < batch.count();) {
      const Batch<TransformWork> tiles = batch.alike_from(done, most_tiles);
      const auto [in, out] = tiles[0];
      Span<std::byte> scratch = all;
      auto* peaks = carve<double>(scratch, tiles.count() * fold_room);
      auto* levels = carve<Level>(scratch, tiles.count());
      fold_lines(chunk, tiles.count(), in.length, SampleMagnitude{in.data, tiles.in_stride()},
                 Greater{}, peaks);
      for_each_index(chunk, 1, tiles.count(), LevelOfPeak{peaks, threshold, levels});

      const std::size_t bytes = (all.size() - fixed_bytes(backend, in.length)) / 5 * 4;
      const std::size_t room =
          std::max<std::size_t>(bytes / bytes_per_column(backend, out.plane.rows), 1);
      const std::size_t at_once = std::max<std::size_t>(room / out.columns.count, 1);
      for (std::size_t first = 0; first < tiles.count(); first += at_once) {
        for (std::size_t column = out.columns.first;
             column < out.columns.end() && !chunk.cancelled(); column += room) {
          squeeze(chunk, tiles.alike_from(first, at_once),
                  {column, std::min(room, out.columns.end() - column)}, levels + first, scratch);
        }
      }
      done += tiles.count();
    }
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;

 private:
  /// Sets these columns of some alike tiles, which on the host are one.
  void squeeze(const HostChunk& chunk, const Batch<TransformWork>& tiles, Interval columns,
               const Level* levels, Span<std::byte> scratch) const;
  void squeeze(const CudaChunk& chunk, const Batch<TransformWork>& tiles, Interval columns,
               const Level* levels, Span<std::byte> scratch) const;

  /// For either wavelet transform.
  [[nodiscard]] TransformWork wavelet_work(const TransformWork& work, Interval rows,
                                           Interval columns, Complex* values) const {
    const Tile part{{work.out.plane.rows, work.in.length, 2}, rows, columns};
    const Interval held = coefficients->samples(work.in.length, part);
    return {{work.in.length, held, work.in.data + held.first}, {part, &values->re}};
  }
};

}  // namespace planeflow::synchrosqueeze
