#pragma once

// The Wigner-Ville distribution, for both back ends. A column is the FFT, over the lags, of the
// products of the samples that lie so far after and before its own.

#include <cmath>
#include <numbers>

#include <planeflow/lines.hpp>

namespace planeflow::wigner {

/// The weights from the middle of a window to one of its ends.
struct HalfWindow {
  /// Of a Hamming window, or 0 if all weights are 1.
  std::size_t length = 0;
  bool sums_to_one = false;
  float* weights = nullptr;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t index) const {
    if (length <= 1) {
      weights[index] = 1;
      return;
    }
    const auto span = static_cast<double>(length);
    const double angle = 2 * std::numbers::pi * static_cast<double>(index) / (span - 1);
    const double sum = sums_to_one ? 0.54 * span - 0.46 : 1;
    weights[index] = static_cast<float>((0.54 + 0.46 * cos(angle)) / sum);
  }
};

struct Smoothing {
  /// How far the lags, and the average along time, reach to either side.
  int lags = 0;
  int times = 0;
  const float* lag_weights = nullptr;
  const float* time_weights = nullptr;
};

/// A column's products are Hermitian, so its FFT is real, and one FFT gives two columns.
struct ColumnPair {
  const Complex* signal = nullptr;
  int length = 0;
  int column = 0;
  Smoothing smoothing;
  TileView<float> out;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex product(int at, int lag) const {
    const int first = at - smoothing.times > lag ? at - smoothing.times : lag;
    const int last = at + smoothing.times < length - lag ? at + smoothing.times : length - lag - 1;
    Complex sum{};
    for (int middle = first; middle <= last; ++middle) {
      const float weight = smoothing.time_weights[middle < at ? at - middle : middle - at];
      sum = sum + weight * (signal[middle + lag] * conjugate(signal[middle - lag]));
    }
    return smoothing.lag_weights[lag] * sum;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    const bool is_negative = 2 * index > out.plane.rows;
    const auto lag = static_cast<int>(is_negative ? out.plane.rows - index : index);
    if (lag > smoothing.lags) return {};
    const Complex a = product(column, lag);
    const Complex b = product(column + 1, lag);
    return is_negative ? Complex{a.re + b.im, b.re - a.im} : Complex{a.re - b.im, b.re + a.im};
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    if (bin - out.rows.first >= out.rows.count) return;
    const auto first = static_cast<std::size_t>(column);
    out(bin, first) = value.re;
    if (first + 1 < out.columns.end()) out(bin, first + 1) = value.im;
  }
};

struct ColumnPairs {
  Batch<TransformWork> tiles;
  std::size_t in_a_tile = 0;
  const Complex* signals = nullptr;
  Smoothing smoothing;

  PLANEFLOW_HOST_DEVICE ColumnPair operator()(std::size_t pair) const {
    const std::size_t tile = pair / in_a_tile;
    const TransformWork work = tiles[tile];
    return {signals + tile * work.in.length, static_cast<int>(work.in.length),
            static_cast<int>(work.out.columns.first + 2 * (pair % in_a_tile)), smoothing, work.out};
  }
};

struct Distribution {
  bool is_complex = false;
  /// 0 for none.
  std::size_t lag_window = 0;
  std::size_t time_window = 0;

  [[nodiscard]] std::size_t lags(std::size_t bins) const {
    return (std::min(bins, lag_window > 0 ? lag_window : bins) - 1) / 2;
  }

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request, std::size_t bins) const {
    const std::size_t pairs = request.tiles * (request.longest / 2 + 1);
    return analytic_scratch_bytes(request, is_complex,
                                  carved_bytes<float>(lags(bins) + 1) +
                                      carved_bytes<float>(time_window / 2 + 1) +
                                      fft_scratch_bytes(request, bins, pairs));
  }

  template <class ChunkType>
  void run(const ChunkType& chunk, const Batch<TransformWork>& batch, Span<std::byte> all) const {
    const auto use = [&](const Batch<TransformWork>& tiles, const Complex* signals,
                         Span<std::byte> scratch) {
      const TileView<float> tile = tiles[0].out;
      const std::size_t reach = lags(tile.plane.rows);
      const HalfWindow of_lags{lag_window, false, carve<float>(scratch, reach + 1)};
      const HalfWindow of_times{time_window, true, carve<float>(scratch, time_window / 2 + 1)};
      for_each_index(chunk, 1, reach + 1, of_lags);
      for_each_index(chunk, 1, time_window / 2 + 1, of_times);
      const Smoothing smoothing{static_cast<int>(reach), static_cast<int>(time_window / 2),
                                of_lags.weights, of_times.weights};
      const std::size_t pairs = (tile.columns.count + 1) / 2;
      fft_lines(chunk, tiles.count() * pairs, tile.plane.rows, scratch,
                ColumnPairs{tiles, pairs, signals, smoothing});
    };
    with_analytic_signals(chunk, batch, is_complex, all, use);
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;
};

}  // namespace planeflow::wigner
