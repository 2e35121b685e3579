#pragma once

// The part of a signal that some cuts leave.

#include <algorithm>
#include <cstddef>

#include "common/intervals.hpp"
#include "plan/samples.hpp"

namespace planeflow::detail {

/// The samples that a tile of a view is made of.
struct ViewRead {
  /// Counted in the signal that was cut.
  std::size_t first = 0;
  SampleWindow window{};

  [[nodiscard]] Interval samples() const { return {first, window.count}; }
};

/// All positions count in the signal that was cut.
struct View {
  static View all(std::size_t length) { return {0, length, {0, length}, {0, length}}; }

  /// `count` samples from `first` on, with `context` more on either side. `outside` stands for
  /// context beyond this view.
  [[nodiscard]] View part(std::size_t first, std::size_t count, std::size_t context_size = 0,
                          Edge outside = Edge::zeros) const {
    const Interval real = overlap(own, {start + first, count});
    if (context_size == 0) return {start + first, count, real, real};
    const bool has_padding = real.count < count || own.count < length;
    return {start + first, count, real, own, context_size, has_padding ? Edge::zeros : outside};
  }

  /// With the context.
  [[nodiscard]] std::size_t full_length() const { return length + 2 * context; }

  /// `tile` counts in the view and its context. The moments are for the tile, or with
  /// `measures_all` for all of the view's own samples.
  [[nodiscard]] ViewRead read(Interval tile, bool measures_all = false) const {
    const std::size_t from = start - context + tile.first;
    const std::size_t before = start + tile.first < context ? 0 - from : 0;
    const Interval direct =
        before < tile.count ? overlap(readable, {from + before, tile.count - before}) : Interval{};
    Interval needed = direct;
    if (edge != Edge::zeros) {
      needed = samples_behind(from - readable.first, tile.count, readable.count, edge);
      needed.first += readable.first;
    }
    Interval measured = measures_all ? own : overlap(own, direct);
    needed = hull(needed, measured);
    if (measured.count > 0) measured.first -= needed.first;
    // Where nothing is stored, every position has to lie beyond the end.
    const std::size_t offset = needed.count > 0 ? from - needed.first : 0;
    return {needed.first, {needed.count, offset, edge, measured, length}};
  }

  friend bool operator==(const View&, const View&) = default;

  /// These two are without the context.
  std::size_t start = 0;
  std::size_t length = 0;
  /// Those of its samples that are not padding.
  Interval own{};
  /// The samples that it or its context may read.
  Interval readable{};
  std::size_t context = 0;
  Edge edge = Edge::zeros;
};

}  // namespace planeflow::detail
