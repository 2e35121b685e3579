#pragma once

// Which rows of a bank the fused CUDA kernels take, and in which blocks. All their FFTs have 4,096
// points, and a larger block is made of several. Short signals have a kernel with smaller ones.

#include <cstddef>
#include <vector>

#include "fft/block_points.hpp"
#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// The most values in the spectrum of one block.
constexpr std::size_t largest_fused_spectrum = std::size_t{16} * fused_points;
/// A narrow row's hop spans at most so many knots.
constexpr unsigned most_knots = 3840;

/// A narrow group has few blocks. To fill a GPU, their spectra are found in parts of so many
/// phases.
constexpr unsigned phases_per_part = 4;

/// Unlike cuFFT's, a block starts at its first column and has the margin before that at its end.
struct FusedGroup : FilterGroup {
  /// Whether its rows are interpolated between knots, which then lie `phases()` columns apart.
  bool narrow = false;

  [[nodiscard]] std::size_t phases() const { return blocking.size / fused_points; }
  /// A narrow group needs only the lowest frequencies.
  [[nodiscard]] std::size_t spectrum_size() const { return narrow ? fused_points : blocking.size; }
  /// What a block's spectrum takes while it is found.
  [[nodiscard]] std::size_t spectrum_room() const {
    return narrow ? blocking.size / phases_per_part : blocking.size;
  }
};

class FusedGroups {
 public:
  /// `sums` is whether the rows are summed for a resize, which the kernel for short signals cannot.
  FusedGroups(const FilterBank& bank, std::size_t length, bool sums);

  /// Whether the kernel for short signals takes this row, and any row. No group then has it.
  [[nodiscard]] bool is_short(std::size_t row) const;
  [[nodiscard]] bool has_short_rows() const;
  /// Whether that kernel or a group takes this row, and all rows.
  [[nodiscard]] bool take(std::size_t row) const { return is_short(row) || place(row).phases > 0; }
  [[nodiscard]] bool take_all() const;
  /// How far a row's filter matters in a signal of this length.
  [[nodiscard]] std::size_t reach(std::size_t row, std::size_t length) const;
  [[nodiscard]] std::vector<FusedGroup> groups() const;
  /// Names the groups of these filters.
  [[nodiscard]] std::string key() const;

 private:
  struct Place {
    bool narrow = false;
    std::size_t phases = 0;
    /// Tells the groups of one phase apart.
    std::size_t most_reach = 0;

    auto operator<=>(const Place&) const = default;
  };

  [[nodiscard]] std::size_t reach(std::size_t row) const;
  [[nodiscard]] Place place(std::size_t row) const;
  [[nodiscard]] Blocking blocking(const Place& place, std::size_t reach) const;

  const FilterBank* bank_;
  /// Rounded up to a power of two, as far as that matters.
  std::size_t length_;
  bool sums_;
};

}  // namespace planeflow::detail
