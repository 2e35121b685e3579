#pragma once

// The Markov transition field, for both back ends. The mean over two windows follows from the share
// that each bin has of each, so the full field is never made.

#include "common/point_windows.hpp"
#include "transforms/mtf/binning.hpp"

namespace planeflow::detail {

/// The arrays have a part for each of some alike signals.
struct Transitions {
  std::size_t bins;
  std::size_t length;
  std::size_t points;
  const std::uint16_t* codes;
  /// From each bin into each.
  std::uint64_t* counts;
  float* chances;
  /// For each bin and each point. If the points are the samples, there are no `shares`.
  double* shares;
  float* into_points;
};

struct ClearCounts {
  Transitions all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t at) const {
    all.counts[at] = 0;
  }
};

struct CountSteps {
  Transitions all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t signal, std::size_t index) const {
    const std::uint16_t* codes = all.codes + signal * all.length + index;
    add_count(all.counts[(signal * all.bins + codes[0]) * all.bins + codes[1]], 1);
  }
};

struct FindChances {
  Transitions all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t from) const {
    const std::uint64_t* counts = all.counts + from * all.bins;
    std::uint64_t sum = 0;
    for (std::size_t to = 0; to < all.bins; ++to) sum += counts[to];
    for (std::size_t to = 0; to < all.bins; ++to) {
      all.chances[from * all.bins + to] =
          sum > 0 ? static_cast<float>(counts[to]) / static_cast<float>(sum) : 0;
    }
  }
};

struct FindShares {
  Transitions all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t signal, std::size_t point) const {
    double* shares = all.shares + (signal * all.points + point) * all.bins;
    for (std::size_t bin = 0; bin < all.bins; ++bin) shares[bin] = 0;
    const Interval window = point_window(all.length, all.points, point);
    const double each = 1 / static_cast<double>(window.count);
    for (std::size_t i = window.first; i < window.end(); ++i)
      shares[all.codes[signal * all.length + i]] += each;
  }
};

/// A line is a bin of a signal.
struct FindChancesIntoPoints {
  Transitions all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t point) const {
    const float* chances = all.chances + line * all.bins;
    const std::size_t at = line / all.bins * all.points + point;
    double sum = 0;
    if (all.points == all.length) {
      sum = chances[all.codes[at]];
    } else {
      for (std::size_t to = 0; to < all.bins; ++to)
        sum += chances[to] * all.shares[at * all.bins + to];
    }
    all.into_points[line * all.points + point] = static_cast<float>(sum);
  }
};

/// A line is a row, counted through all tiles.
template <bool averages>
struct FillTransitions {
  Transitions all{};
  TileView<float> first_tile;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t line, std::size_t column) const {
    const std::size_t signal = line / first_tile.rows.count;
    const std::size_t at =
        signal * all.points + first_tile.rows.first + line % first_tile.rows.count;
    const float* into =
        all.into_points + signal * all.bins * all.points + first_tile.columns.first + column;
    float sum = 0;
    if constexpr (averages) {
      for (std::size_t from = 0; from < all.bins; ++from) {
        sum += static_cast<float>(all.shares[at * all.bins + from]) * into[from * all.points];
      }
    } else {
      sum = into[all.codes[at] * all.points];
    }
    first_tile.data[line * first_tile.columns.count + column] = sum;
  }
};

struct TransitionField {
  static constexpr std::size_t gaps_between_arrays = 8 * buffer_alignment;

  Mtf parameters;
  /// As in `Binning`.
  double tolerance = -1;

  /// No shorter signal needs more.
  [[nodiscard]] std::size_t bytes_per_signal(std::size_t length) const {
    const std::size_t bins = parameters.bins;
    const std::size_t for_a_bin = 2 * (sizeof(float) + sizeof(SearchOn<Backend::cuda>)) +
                                  sizeof(double) + bins * (sizeof(std::uint64_t) + sizeof(float)) +
                                  parameters.size.value_or(0) * sizeof(double) +
                                  parameters.size.value_or(length) * sizeof(float);
    return bins * for_a_bin + length * (sizeof(std::uint16_t) + sizeof(float));
  }

  template <class ChunkType>
  void run(const ChunkType& chunk, const Batch<TransformWork>& batch,
           Span<std::byte> scratch) const {
    for (std::size_t first = 0; first < batch.count();) {
      const std::size_t room =
          (scratch.size() - gaps_between_arrays) / bytes_per_signal(batch[first].in.length);
      const Batch<TransformWork> tiles = batch.alike_from(first, room);
      run_alike(chunk, tiles, scratch);
      first += tiles.count();
    }
  }

  void run_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                   Span<std::byte> scratch) const;

  template <class ChunkType>
  void run_alike(const ChunkType& chunk, const Batch<TransformWork>& tiles,
                 Span<std::byte> scratch) const {
    const auto [in, out] = tiles[0];
    const std::size_t signals = tiles.count();
    const std::size_t bins = parameters.bins;
    const std::size_t points = out.plane.rows;
    const bool averages = points < in.length;
    const Binning binning{parameters.strategy, bins, in.length, tolerance};
    const BinnedSignals binned{binning,
                               in.data,
                               tiles.in_stride(),
                               carve<float>(scratch, signals * binning.ranks()),
                               carve<double>(scratch, signals * (bins - 1)),
                               carve<std::uint16_t>(scratch, signals * in.length)};
    const Transitions all{bins,
                          in.length,
                          points,
                          binned.codes,
                          carve<std::uint64_t>(scratch, signals * bins * bins),
                          carve<float>(scratch, signals * bins * bins),
                          carve<double>(scratch, averages ? signals * bins * points : 0),
                          carve<float>(scratch, signals * bins * points)};
    find_ranked(chunk, binned, signals, scratch);
    for_each_index(chunk, 1, signals, FindEdges{binned});
    for_each_index(chunk, signals, in.length, FindCodes{binned});
    for_each_index(chunk, 1, signals * bins * bins, ClearCounts{all});
    for_each_index(chunk, signals, in.length - 1, CountSteps{all});
    for_each_index(chunk, 1, signals * bins, FindChances{all});
    if (averages) for_each_index(chunk, signals, points, FindShares{all});
    for_each_index(chunk, signals * bins, points, FindChancesIntoPoints{all});
    const std::size_t rows = signals * out.rows.count;
    if (averages)
      return for_each_index(chunk, rows, out.columns.count, FillTransitions<true>{all, out});
    for_each_index(chunk, rows, out.columns.count, FillTransitions<false>{all, out});
  }
};

}  // namespace planeflow::detail
