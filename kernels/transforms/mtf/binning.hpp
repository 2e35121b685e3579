#pragma once

// Sorts the samples of some alike signals into bins, on both back ends.

#include <cmath>
#include <cstdint>
#include <numbers>

#include <planeflow/mtf.hpp>

#include "common/selection.hpp"
#include "common/values.hpp"

namespace planeflow::detail {

struct Binning {
  Mtf::Strategy strategy;
  std::size_t bins;
  /// Of each signal.
  std::size_t length;
  /// `Mtf::tolerance`, or negative if that is empty.
  double tolerance;

  /// The edges follow from the samples of so many ranks.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t ranks() const {
    if (strategy == Mtf::Strategy::normal) return 0;
    return strategy == Mtf::Strategy::uniform ? 2 : 2 * (bins - 1);
  }

  /// Where a quantile lies among the sorted samples, in NumPy's steps: its last bit decides the bin
  /// of a sample that it falls on.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double place(std::size_t edge) const {
    const double percent = static_cast<double>(edge + 1) * (100 / static_cast<double>(bins));
    return static_cast<double>(length - 1) * (percent / 100);
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t rank(std::size_t number) const {
    if (strategy == Mtf::Strategy::uniform) return number * (length - 1);
    const std::size_t wanted = static_cast<std::size_t>(place(number / 2)) + number % 2;
    return wanted < length ? wanted : length - 1;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double edge(std::size_t number, const float* ranked) const {
    const auto steps = static_cast<double>(number + 1);
    if (strategy == Mtf::Strategy::normal)
      return normal_quantile(steps * (1 / static_cast<double>(bins)));
    if (strategy == Mtf::Strategy::uniform) {
      return ranked[0] + steps * ((double{ranked[1]} - ranked[0]) / static_cast<double>(bins));
    }
    const double share = place(number) - floor(place(number));
    const double low = ranked[2 * number];
    const double high = ranked[2 * number + 1];
    return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
  }

  /// Newton's method, which from 0 never overshoots.
  PLANEFLOW_HOST_DEVICE static double normal_quantile(double share) {
    double x = 0;
    for (int i = 0; i < 12; ++i) {
      const double excess = erfc(-x / std::numbers::sqrt2) / 2 - share;
      x -= excess * exp(x * x / 2) * std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
    }
    return x;
  }
};

struct BinnedSignals {
  Binning binning;
  const float* samples;
  std::size_t stride;
  /// For each signal: `ranks()` samples, the upper edge of each bin but the last, and each sample's
  /// bin.
  float* ranked;
  double* edges;
  std::uint16_t* codes;
};

struct FindEdges {
  BinnedSignals all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t signal) const {
    const Binning& binning = all.binning;
    double* edges = all.edges + signal * (binning.bins - 1);
    const float* ranked = all.ranked + signal * binning.ranks();
    const double spread = binning.edge(binning.bins - 2, ranked) - binning.edge(0, ranked);
    const double tolerance = binning.tolerance < 0 ? 1e-8 * spread : binning.tolerance;
    double above = INFINITY;
    for (std::size_t number = binning.bins - 1; number-- > 0;) {
      const double edge = binning.edge(number, ranked);
      // pyts drops a quantile that is this near to the next. Here it leaves an empty bin.
      const bool merges = binning.strategy == Mtf::Strategy::quantile &&
                          number + 2 < binning.bins && above - edge <= tolerance;
      edges[number] = merges ? edges[number + 1] : edge;
      above = edge;
    }
  }
};

struct FindCodes {
  BinnedSignals all;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t signal, std::size_t index) const {
    const double sample = all.samples[signal * all.stride + index];
    const double* edges = all.edges + signal * (all.binning.bins - 1);
    unsigned below = 0;
    for (std::size_t edge = 0; edge + 1 < all.binning.bins; ++edge)
      below += edges[edge] < sample ? 1 : 0;
    all.codes[signal * all.binning.length + index] = static_cast<std::uint16_t>(below);
  }
};

/// One search for each of the ranks of each signal.
struct SampleKeys {
  const float* samples;
  std::size_t length;
  std::size_t wanted;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint64_t rank() const { return wanted; }

  template <class Count>
  PLANEFLOW_HOST_DEVICE void visit(std::size_t worker, std::size_t workers,
                                   const Count& count) const {
    for (std::size_t i = worker; i < length; i += workers) {
      ExtremeKeys own;
      own.include(samples[i]);
      count(own.high, 1);
    }
  }
};

struct SampleKeysOf {
  BinnedSignals all;

  PLANEFLOW_HOST_DEVICE SampleKeys operator()(std::size_t search) const {
    const std::size_t ranks = all.binning.ranks();
    return {all.samples + search / ranks * all.stride, all.binning.length,
            all.binning.rank(search % ranks)};
  }
};

struct TakeRanked {
  const SearchOn<Backend::cuda>* searches;
  float* ranked;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*line*/, std::size_t search) const {
    ranked[search] = ExtremeKeys::value_of(static_cast<std::uint32_t>(searches[search].key));
  }
};

/// Sets `ranked`. The host sorts a copy of its one signal as far as that takes.
void find_ranked(const HostChunk& chunk, const BinnedSignals& all, std::size_t signals,
                 Span<std::byte> scratch);

template <class ChunkType>
void find_ranked(const ChunkType& chunk, const BinnedSignals& all, std::size_t signals,
                 Span<std::byte> scratch) {
  const std::size_t count = signals * all.binning.ranks();
  auto* searches = carve<SearchOn<Backend::cuda>>(scratch, count);
  select_keys(chunk, count, 32 + all.binning.length / 64, 32, SampleKeysOf{all}, searches);
  for_each_index(chunk, 1, count, TakeRanked{searches, all.ranked});
}

}  // namespace planeflow::detail
