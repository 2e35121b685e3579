#pragma once

// The mathematics that the wavelet transforms share, for both back ends. Each row is the signal
// convolved with one filter, by overlap-save: in short blocks for a short filter, and in one piece
// for a long one.

#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <planeflow/coefficients.hpp>
#include <planeflow/complex.hpp>

#include "common/edge.hpp"
#include "transforms/filter_bank/envelopes.hpp"

namespace planeflow::detail {

/// Counted from a tile's first column, block `b` is the `size` samples from `b * hop - margin` on.
/// After filtering, its values from `margin` on are the row's `hop` columns from `b * hop` on.
struct Blocking {
  std::size_t size = 0;
  std::size_t margin = 0;
  std::size_t hop = 0;

  /// Where a block's first sample lies. Before the signal's start this wraps around.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t start(const Tile& tile, std::size_t block) const {
    return tile.columns.first + block * hop - margin;
  }

  /// The columns that a block gives of a tile that has so many.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t columns(std::size_t of_tile,
                                                          std::size_t block) const {
    if (block * hop >= of_tile) return 0;
    return of_tile - block * hop < hop ? of_tile - block * hop : hop;
  }
};

/// Sets one column of a row to `z * gain`.
template <Coefficients kind>
PLANEFLOW_HOST_DEVICE inline void store_coefficient(Complex z, float gain, float* row,
                                                    std::size_t column) {
  if constexpr (kind == Coefficients::magnitude) {
    row[column] = sqrtf(squared_magnitude(z)) * gain;
  } else if constexpr (kind == Coefficients::power) {
    // The gain's own square may leave float32's range.
    row[column] = squared_magnitude(z) * gain * gain;
  } else if constexpr (kind == Coefficients::real) {
    row[column] = z.re * gain;
  } else {
    row[2 * column] = z.re * gain;
    row[2 * column + 1] = z.im * gain;
  }
}

/// Fills a block with a row's filter, divided by the block's size. It owns all that it needs.
using FilterWriter =
    std::function<void(std::size_t row, const Blocking& blocking, std::span<Complex> block)>;

/// One tap, which multiplies the sample `ahead` of each column.
struct FarTap {
  std::size_t ahead = 0;
  Complex value{};
};

/// What a transform says about its filters.
struct Filters {
  enum class Form {
    /// Wrapped around index 0, and cut off at the blocking's margin. Only for `Edge::zeros`.
    taps,
    /// At the frequencies of the block's FFT.
    spectrum,
  };

  Form form = Form::taps;
  Edge edge = Edge::zeros;
  /// How far each row's filter reaches to either side.
  std::vector<std::size_t> reaches{};
  /// Called once for the tables of all rows, so it may take some time.
  std::function<FilterWriter()> make_writer{};
  /// If there are any, the narrow rows can be had with less arithmetic.
  std::optional<Envelopes> envelopes{};
  /// If there are any, a row's taps beyond its core are negligible, apart from its far tap.
  std::vector<std::size_t> core_reaches{};
  std::function<std::vector<FarTap>()> make_far_taps{};
  /// The parameter that gives the rows, for messages.
  std::string parameter{};
  /// Differs for filters that differ.
  std::string key{};
};

/// The rows that share a blocking, and so the spectra of a signal's blocks.
struct FilterGroup {
  Blocking blocking;
  /// Ascending.
  std::vector<std::size_t> rows;

  /// The positions in `rows` of those among `wanted`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> members(Interval wanted) const;
};

/// A plane with fewer rows than the bank has the bank's last rows.
class FilterBank {
 public:
  explicit FilterBank(Filters filters);

  [[nodiscard]] const Filters& filters() const { return filters_; }
  [[nodiscard]] std::size_t rows() const { return filters_.reaches.size(); }
  /// A tile's rows, counted in the bank.
  [[nodiscard]] Interval rows_of(const Tile& tile) const {
    return {tile.rows.first + rows() - tile.plane.rows, tile.rows.count};
  }

  /// Signals share tables if their lengths round up to the same power of two, or if all are so
  /// long that every row is filtered in blocks.
  [[nodiscard]] std::size_t length_class(std::size_t length) const;
  /// The blocking of the longest filter.
  [[nodiscard]] Blocking widest_blocking(std::size_t length_class) const;
  /// No signal of up to this length has a larger block.
  [[nodiscard]] std::size_t largest_block(std::size_t longest) const;
  /// How far the longest filter of these rows reaches to either side.
  [[nodiscard]] std::size_t reach(Interval wanted) const;
  /// Names the tables of these filters for this class.
  [[nodiscard]] std::string key(std::size_t length_class) const;
  [[nodiscard]] std::vector<FilterGroup> groups(std::size_t length_class) const;

 private:
  [[nodiscard]] Blocking blocking_for(std::size_t reach, std::size_t length_class) const;

  Filters filters_;
  std::size_t furthest_;
};

}  // namespace planeflow::detail
