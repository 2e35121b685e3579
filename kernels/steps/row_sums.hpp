#pragma once

// A row that a resize shrinks can be summed as it is made, and is then never stored.
//
// A span is the columns from the centre of one resized column to that of the next, so span `s`
// gives to the resized columns `s - 1` and `s`. A row is made in pieces. Each part of a span that
// lies in one piece has a place of its own for its sums, so they are always added in the same
// order.

#include <cstddef>
#include <cstdint>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

struct alignas(8) SpanSums {
  float all;
  /// Each value times how far it lies through its span, from 0 to 1.
  float weighted;
};

/// What is kept of one row, in floats: the width of its pieces, a gap, the least values of each
/// piece, and the sums.
class RowSums {
 public:
  static constexpr std::size_t narrowest_piece = 2560;
  /// One for each warp.
  static constexpr unsigned lows_per_piece = 8;

  /// Whether the sums are smaller than the row, and their fixed-point positions exact enough.
  static bool suit(std::size_t columns, std::size_t resized) {
    return resized > 0 && resized <= 65536 && columns >= 8 * resized && columns < (1U << 30U);
  }

  PLANEFLOW_HOST_DEVICE RowSums(std::size_t columns, std::size_t resized)
      : pieces_(static_cast<unsigned>(columns / narrowest_piece + 1)),
        resized_(static_cast<unsigned>(resized)),
        step_(static_cast<std::int64_t>(static_cast<double>(columns) * 0x1p32 /
                                        static_cast<double>(resized))),
        slope_(0x1p32F / static_cast<float>(step_)) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t floats() const {
    return sums_at(resized_, pieces_) + 2;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE static std::size_t lows_at(unsigned piece) {
    return 2 + std::size_t{piece} * lows_per_piece;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t sums_at(unsigned span, unsigned piece) const {
    return lows_at(pieces_) + 2 * std::size_t{span + piece};
  }

  /// How much of a span one column is.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float slope() const { return slope_; }
  /// A span's first column. That of span 0 is negative, and the last span reaches past the row.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE int first(unsigned span) const {
    return static_cast<int>(-(-start(span > resized_ ? resized_ + 1 : span) >> 32));
  }
  /// How far through a span a column of it lies.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float share(unsigned span, int column) const {
    return static_cast<float>((std::int64_t{column} << 32) - start(span)) * 0x1p-32F * slope_;
  }
  /// The span of a column, or the one before it.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned span_near(int column) const {
    return static_cast<unsigned>(static_cast<float>(column) * slope_ + 0.4F);
  }

 private:
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::int64_t start(unsigned span) const {
    return span * step_ - step_ / 2 - (std::int64_t{1} << 31);
  }

  unsigned pieces_;
  unsigned resized_;
  /// The columns of a span, times 2^32.
  std::int64_t step_;
  float slope_;
};

}  // namespace planeflow::detail
