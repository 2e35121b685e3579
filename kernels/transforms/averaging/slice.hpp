#pragma once

// The arithmetic on one slice of the terms of some means, for both back ends.

#include <cstddef>

#include <planeflow/chunk.hpp>
#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// Which terms make which column. Term `i` lies at `i * hop`, and column `j` has the terms from
/// `j * span` up to the next column's.
struct TermRuns {
  std::size_t span = 1;
  std::size_t hop = 1;
  /// Of all columns together.
  std::size_t terms = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t column_of(std::size_t term) const {
    return term * hop / span;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Interval terms_of(Interval columns) const {
    const std::size_t first = (columns.first * span + hop - 1) / hop;
    const std::size_t end = (columns.end() * span + hop - 1) / hop;
    return {first, (end < terms ? end : terms) - first};
  }
};

/// What the means are multiplied by.
struct MeanScale {
  double factor = 1;
  /// The rows of a one-sided spectrum that stand for a negative frequency too.
  Interval doubled{};

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double of_row(std::size_t row) const {
    return row - doubled.first < doubled.count ? 2 * factor : factor;
  }
};

/// Where means go: each row and column of some tiles that are alike.
struct MeanDestination {
  /// Of the first tile's first row, in the column `first_column`.
  float* data = nullptr;
  std::size_t first_column = 0;
  std::size_t row_stride = 0;
  std::size_t tile_stride = 0;
};

/// Some terms of some tiles, and the columns that they count for.
struct SliceSums {
  /// The terms of one column in one row. Its `count` values lie `channels` apart.
  struct Run {
    const float* values = nullptr;
    std::size_t count = 0;
    /// Where the sum of the column's earlier terms is, and where the sum goes if more follow.
    const double* carried = nullptr;
    double* to_carry = nullptr;
    float* mean = nullptr;
    double factor = 1;

    /// Takes the sum of `values`.
    PLANEFLOW_HOST_DEVICE void finish(double sum) const {
      if (carried != nullptr) sum += *carried;
      if (to_carry != nullptr) {
        *to_carry = sum;
      } else {
        *mean = static_cast<float>(sum * factor);
      }
    }
  };

  /// The terms, tile after tile.
  const float* values = nullptr;
  std::size_t tiles = 0;
  Interval rows{};
  Interval terms{};
  std::size_t channels = 1;

  TermRuns runs{};
  /// The terms of all slices together.
  Interval wanted{};
  MeanScale scale{};
  MeanDestination out{};
  /// A sum for each row and channel, from the slice before and for the next one. Only a slice of
  /// one tile may have part of a column.
  const double* carried = nullptr;
  double* to_carry = nullptr;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Interval columns() const {
    const std::size_t first = runs.column_of(terms.first);
    return {first, runs.column_of(terms.end() - 1) + 1 - first};
  }

  /// `all` is `runs.terms_of` the column. `row` is counted from the first of `rows`.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Run run(std::size_t tile, std::size_t row, std::size_t column,
                                              Interval all, std::size_t channel) const {
    const std::size_t first = all.first > terms.first ? all.first : terms.first;
    const std::size_t end = all.end() < terms.end() ? all.end() : terms.end();
    const std::size_t sum = row * channels + channel;
    return {values + ((tile * rows.count + row) * terms.count + first - terms.first) * channels +
                channel,
            end - first,
            first > all.first && first > wanted.first ? carried + sum : nullptr,
            end < all.end() && end < wanted.end() ? to_carry + sum : nullptr,
            out.data + tile * out.tile_stride + row * out.row_stride +
                (column - out.first_column) * channels + channel,
            scale.of_row(rows.first + row) / static_cast<double>(all.count)};
  }
};

/// Overlapping segments, which are to lose their means and lie side by side. All sizes are in
/// floats.
struct SegmentCentering {
  const float* samples = nullptr;
  /// From a float to what rounding took from it. 0 if that is not known.
  std::size_t to_remainder = 0;
  /// Of a sample: 2 if it is complex.
  std::size_t parts = 1;
  std::size_t tiles = 0;
  std::size_t tile_stride = 0;
  /// Of the segments in each tile.
  std::size_t count = 0;
  std::size_t length = 0;
  std::size_t hop = 0;
  float* centered = nullptr;

  /// These two count the segments through all tiles.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE const float* from(std::size_t segment) const {
    return samples + segment / count * tile_stride + segment % count * hop;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float* to(std::size_t segment) const {
    return centered + segment * length;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double exact(const float* number) const {
    return to_remainder > 0 ? double{*number} + number[to_remainder] : *number;
  }
  /// From the sum of one part of a segment's samples.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double mean(double sum) const {
    return sum * static_cast<double>(parts) / static_cast<double>(length);
  }
};

void add_up(const HostChunk& chunk, const SliceSums& slice);
void add_up(const CudaChunk& chunk, const SliceSums& slice);

void center(const HostChunk& chunk, const SegmentCentering& segments);
void center(const CudaChunk& chunk, const SegmentCentering& segments);

}  // namespace planeflow::detail
