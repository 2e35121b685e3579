#pragma once

// The Wigner-Ville distribution, for both back ends. A column is the FFT, over the lags, of the
// products of the samples that lie so far after and before its own.

#include <cmath>
#include <cstdint>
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
template <bool averages>
struct ColumnPair {
  const Complex* signal = nullptr;
  int length = 0;
  int column = 0;
  Smoothing smoothing;
  TileView<float> out;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex product(int at, int lag) const {
    return signal[at + lag] * conjugate(signal[at - lag]);
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex term(int at, int lag) const {
    if constexpr (!averages) return lag <= at && lag < length - at ? product(at, lag) : Complex{};
    const int first = at - smoothing.times > lag ? at - smoothing.times : lag;
    const int last = at + smoothing.times < length - lag ? at + smoothing.times : length - lag - 1;
    Complex sum{};
    for (int middle = first; middle <= last; ++middle) {
      const float weight = smoothing.time_weights[middle < at ? at - middle : middle - at];
      sum = sum + weight * product(middle, lag);
    }
    return sum;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    const auto bins = static_cast<int>(out.plane.rows);
    const bool is_negative = static_cast<int>(index) > bins / 2;
    const int lag = is_negative ? bins - static_cast<int>(index) : static_cast<int>(index);
    if (lag > smoothing.lags) return {};
    const Complex a = term(column, lag);
    const Complex b = term(column + 1, lag);
    const float sign = is_negative ? -1 : 1;
    return smoothing.lag_weights[lag] * Complex{a.re - sign * b.im, b.re + sign * a.im};
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    const unsigned row = static_cast<unsigned>(bin) - static_cast<unsigned>(out.rows.first);
    if (row >= static_cast<unsigned>(out.rows.count)) return;
    const auto first = static_cast<std::size_t>(column);
    const auto width = static_cast<unsigned>(out.columns.count);
    float* top = &out(out.rows.first, first);
    float* at = top + std::size_t{row} * width;
    if (width % 2 == 0 && reinterpret_cast<std::uintptr_t>(top) % sizeof value == 0) {
      *reinterpret_cast<Complex*>(at) = value;
      return;
    }
    at[0] = value.re;
    if (first + 1 < out.columns.end()) at[1] = value.im;
  }
};

template <bool averages>
struct ColumnPairs {
  Batch<TransformWork> tiles;
  std::size_t in_a_tile = 0;
  const Complex* signals = nullptr;
  Smoothing smoothing;

  PLANEFLOW_HOST_DEVICE ColumnPair<averages> operator()(std::size_t pair) const {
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
      const auto transform = [&](const auto& lines) {
        fft_lines(chunk, tiles.count() * pairs, tile.plane.rows, scratch, lines);
      };
      if (smoothing.times > 0)
        return transform(ColumnPairs<true>{tiles, pairs, signals, smoothing});
      transform(ColumnPairs<false>{tiles, pairs, signals, smoothing});
    };
    with_analytic_signals(chunk, batch, is_complex, all, use);
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;
};

}  // namespace planeflow::wigner
