#pragma once

// The ambiguity function, for both back ends. A column is the FFT of the signal times its own
// delayed conjugate.

#include <cmath>

#include <planeflow/lines.hpp>

namespace planeflow::ambiguity {

struct Energy {
  const Complex* signals;
  std::size_t length;

  PLANEFLOW_HOST_DEVICE double operator()(std::size_t signal, std::size_t index) const {
    const Complex z = signals[signal * length + index];
    return double{z.re} * z.re + double{z.im} * z.im;
  }
};

struct Sum {
  PLANEFLOW_HOST_DEVICE double operator()(double a, double b) const { return a + b; }
};

/// Then no product leaves float32's range either.
struct ToUnitEnergy {
  Complex* signals;
  std::size_t length;
  const double* energies;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t signal, std::size_t index) const {
    const double factor = energies[signal] > 0 ? 1 / sqrt(energies[signal]) : 0;
    Complex& z = signals[signal * length + index];
    z = {static_cast<float>(z.re * factor), static_cast<float>(z.im * factor)};
  }
};

/// For a Doppler shift from 0 to `bins`.
PLANEFLOW_HOST_DEVICE inline unsigned row_of(unsigned shift, unsigned bins) {
  const unsigned row = bins / 2 + shift;
  return row < bins ? row : row - bins;
}

/// One column of a tile. It has no rows if the tile lacks it.
struct Column {
  float* top = nullptr;
  unsigned first_row = 0;
  unsigned rows = 0;
  unsigned width = 0;

  PLANEFLOW_HOST_DEVICE static Column of(const TileView<float>& out, std::size_t column) {
    if (column - out.columns.first >= out.columns.count) return {};
    return {&out(out.rows.first, column), static_cast<unsigned>(out.rows.first),
            static_cast<unsigned>(out.rows.count), static_cast<unsigned>(out.columns.count)};
  }

  PLANEFLOW_HOST_DEVICE void set(unsigned row, float value) const {
    if (row - first_row < rows) top[std::size_t{row - first_row} * width] = value;
  }
};

/// The plane is the same when it is turned about its origin, so one FFT serves a delay and its
/// negative. With fewer bins than samples, the products fold onto each other.
template <bool folds>
struct Delay {
  const Complex* signal = nullptr;
  unsigned length = 0;
  unsigned delay = 0;
  unsigned bins = 0;
  Column positive;
  Column negative;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex product(unsigned index) const {
    if (index < delay || index >= length) return {};
    return signal[index] * conjugate(signal[index - delay]);
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t first) const {
    auto index = static_cast<unsigned>(first);
    if constexpr (!folds) return product(index);
    double re = 0;
    double im = 0;
    for (; index < length; index += bins) {
      const Complex z = product(index);
      re += z.re;
      im += z.im;
    }
    return {static_cast<float>(re), static_cast<float>(im)};
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    const float magnitude = sqrtf(squared_magnitude(value));
    positive.set(row_of(static_cast<unsigned>(bin), bins), magnitude);
    negative.set(row_of(bins - static_cast<unsigned>(bin), bins), magnitude);
  }
};

template <bool folds>
struct Delays {
  Batch<TransformWork> tiles;
  Interval of_a_tile;
  const Complex* signals = nullptr;

  [[nodiscard]] std::size_t lines() const { return tiles.count() * of_a_tile.count; }
  [[nodiscard]] std::size_t bins() const { return tiles[0].out.plane.rows; }

  PLANEFLOW_HOST_DEVICE Delay<folds> operator()(std::size_t line) const {
    const std::size_t tile = line / of_a_tile.count;
    const auto [in, out] = tiles[tile];
    const std::size_t delay = of_a_tile.first + line % of_a_tile.count;
    const std::size_t middle = out.plane.columns / 2;
    return {
        signals + tile * in.length,      static_cast<unsigned>(in.length),
        static_cast<unsigned>(delay),    static_cast<unsigned>(out.plane.rows),
        Column::of(out, middle + delay), delay > 0 ? Column::of(out, middle - delay) : Column{}};
  }
};

/// Those of a tile's columns, without their signs.
inline Interval delays_of(const Tile& tile) {
  const std::size_t middle = tile.plane.columns / 2;
  const auto distance = [middle](std::size_t column) {
    return std::max(column, middle) - std::min(column, middle);
  };
  const std::size_t last = tile.columns.end() - 1;
  const std::size_t least = distance(std::clamp(middle, tile.columns.first, last));
  return {least, std::max(distance(tile.columns.first), distance(last)) - least + 1};
}

struct Surface {
  bool is_complex = false;

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request, Shape plane) const {
    const std::size_t signals = std::min(request.tiles, most_analytic_signals);
    return analytic_scratch_bytes(
        request, is_complex,
        carved_bytes<double>(signals * fold_room) +
            fft_scratch_bytes(request, plane.rows, signals * (plane.columns / 2 + 1)));
  }

  /// `ffts(delays, scratch)` takes the FFTs of those lines.
  template <class ChunkType, class Ffts>
  void run(const ChunkType& chunk, const Batch<TransformWork>& batch, Span<std::byte> all,
           const Ffts& ffts) const {
    const auto use = [&](const Batch<TransformWork>& tiles, Complex* signals,
                         Span<std::byte> scratch) {
      const auto [in, out] = tiles[0];
      auto* energies = carve<double>(scratch, tiles.count() * fold_room);
      fold_lines(chunk, tiles.count(), in.length, Energy{signals, in.length}, Sum{}, energies);
      for_each_index(chunk, tiles.count(), in.length, ToUnitEnergy{signals, in.length, energies});
      const Interval delays = delays_of(out);
      if (out.plane.rows < in.length) return ffts(Delays<true>{tiles, delays, signals}, scratch);
      ffts(Delays<false>{tiles, delays, signals}, scratch);
    };
    with_analytic_signals(chunk, batch, is_complex, all, use);
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;
};

}  // namespace planeflow::ambiguity
