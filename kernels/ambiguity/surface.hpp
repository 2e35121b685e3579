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

/// The plane is the same when it is turned about its origin, so one FFT serves a delay and its
/// negative.
struct Delay {
  const Complex* signal = nullptr;
  std::size_t length = 0;
  std::size_t delay = 0;
  TileView<float> out;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex product(std::size_t index) const {
    if (index < delay || index >= length) return {};
    return signal[index] * conjugate(signal[index - delay]);
  }

  /// With fewer bins than samples, the products fold onto each other.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    if (length <= out.plane.rows) return product(index);
    double re = 0;
    double im = 0;
    for (; index < length; index += out.plane.rows) {
      const Complex z = product(index);
      re += z.re;
      im += z.im;
    }
    return {static_cast<float>(re), static_cast<float>(im)};
  }

  /// `row` is below twice the number of rows.
  PLANEFLOW_HOST_DEVICE void set(std::size_t row, std::size_t column, float value) const {
    if (row >= out.plane.rows) row -= out.plane.rows;
    if (row - out.rows.first < out.rows.count && column - out.columns.first < out.columns.count) {
      out(row, column) = value;
    }
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    const float magnitude = sqrtf(squared_magnitude(value));
    const std::size_t rows = out.plane.rows;
    set(rows / 2 + bin, out.plane.columns / 2 + delay, magnitude);
    if (delay > 0) set(rows / 2 + rows - bin, out.plane.columns / 2 - delay, magnitude);
  }
};

struct Delays {
  Batch<TransformWork> tiles;
  Interval of_a_tile;
  const Complex* signals = nullptr;

  PLANEFLOW_HOST_DEVICE Delay operator()(std::size_t line) const {
    const std::size_t tile = line / of_a_tile.count;
    const TransformWork work = tiles[tile];
    return {signals + tile * work.in.length, work.in.length,
            of_a_tile.first + line % of_a_tile.count, work.out};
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

  template <class ChunkType>
  void run(const ChunkType& chunk, const Batch<TransformWork>& batch, Span<std::byte> all) const {
    const auto use = [&](const Batch<TransformWork>& tiles, Complex* signals,
                         Span<std::byte> scratch) {
      const auto [in, out] = tiles[0];
      auto* energies = carve<double>(scratch, tiles.count() * fold_room);
      fold_lines(chunk, tiles.count(), in.length, Energy{signals, in.length}, Sum{}, energies);
      for_each_index(chunk, tiles.count(), in.length, ToUnitEnergy{signals, in.length, energies});
      const Interval delays = delays_of(out);
      fft_lines(chunk, tiles.count() * delays.count, out.plane.rows, scratch,
                Delays{tiles, delays, signals});
    };
    with_analytic_signals(chunk, batch, is_complex, all, use);
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;
};

}  // namespace planeflow::ambiguity
