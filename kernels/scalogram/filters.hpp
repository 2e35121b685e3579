#pragma once

// The scalogram's mathematics, for both back ends. Each row is the signal convolved with one
// filter, by overlap-save: in short blocks for a short filter, and in one piece for a long one.

#include <complex>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <planeflow/scalogram.hpp>

#include "common/complex.hpp"
#include "scalogram/wavelet.hpp"

namespace planeflow::detail {

/// Counted from a tile's first column, block `b` is the `size` samples from `b * hop - margin` on.
/// After filtering, its values from `margin` on are the row's `hop` columns from `b * hop` on.
struct Blocking {
  std::size_t size = 0;
  std::size_t margin = 0;
  std::size_t hop = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex sample(const TransformWork& work, float factor,
                                                     std::size_t block, std::size_t index) const {
    return {work.in[work.out.columns.first + block * hop + index - margin] * factor, 0.0F};
  }

  /// The columns that a block gives of a tile that has so many.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t columns(std::size_t of_tile,
                                                          std::size_t block) const {
    if (block * hop >= of_tile) return 0;
    return of_tile - block * hop < hop ? of_tile - block * hop : hop;
  }
};

/// The rows that share a blocking, and so the spectra of a signal's blocks.
struct FilterGroup {
  Blocking blocking;
  /// Ascending.
  std::vector<std::size_t> rows;

  /// The positions in `rows` of those among `wanted`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> members(Interval wanted) const;
};

class FilterBank {
 public:
  /// Throws if a parameter is wrong.
  explicit FilterBank(const Scalogram& parameters);

  [[nodiscard]] std::size_t rows() const { return scales_.size(); }

  /// Signals share tables if their lengths round up to the same power of two, or if all are so
  /// long that every row is filtered in blocks.
  [[nodiscard]] std::size_t length_class(std::size_t length) const;
  /// The blocking of the longest filter.
  [[nodiscard]] Blocking widest_blocking(std::size_t length_class) const;
  /// No signal of up to this length has a larger block.
  [[nodiscard]] std::size_t largest_block(std::size_t longest) const;
  /// How far the longest filter of these rows reaches to either side.
  [[nodiscard]] std::size_t reach(Interval wanted) const;
  /// Names the tables of these parameters for this class.
  [[nodiscard]] std::string key(std::size_t length_class) const;
  [[nodiscard]] std::vector<FilterGroup> groups(std::size_t length_class) const;

  /// What `write_taps` needs, once for all rows.
  [[nodiscard]] std::vector<std::complex<double>> integral() const {
    return wavelet_.integral(points_);
  }

  /// Fills a block with a row's filter, wrapped around index 0 and divided by the block's size.
  void write_taps(std::size_t row, std::span<const std::complex<double>> integral,
                  const Blocking& blocking, std::span<Complex> taps) const;

 private:
  [[nodiscard]] std::size_t index_in_integral(double scale, std::size_t tap) const;
  [[nodiscard]] std::size_t count_taps(double scale) const;
  /// How far a row's filter reaches to either side.
  [[nodiscard]] std::size_t reach(std::size_t row) const { return (taps_[row] + 1) / 2; }

  std::vector<double> scales_;
  Wavelet wavelet_;
  std::size_t points_;
  double step_;
  std::vector<std::size_t> taps_;
  std::size_t furthest_ = 0;
  std::string key_;
};

}  // namespace planeflow::detail
