#pragma once

// The blocks in which a GPU filters short signals. Their sizes follow the signal and the filter, so
// that little of an FFT is wasted. Nothing here calls a device.

#include <cstddef>
#include <span>
#include <vector>

#include "fft/cuda_plans.hpp"
#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// Rows that share the spectra of a signal's blocks. As in a `FusedGroup`, a block starts at its
/// first column and has the margin before that at its end.
struct ShortGroup {
  Blocking blocking;
  /// Their positions among the reaches.
  Interval members;
};

/// From the shortest filter to the longest.
std::vector<std::size_t> rows_by_reach(const FilterBank& bank);

/// How many teams a block of threads has, for lines of this size.
std::size_t short_teams(std::size_t size);

/// How many rows, from the first on, are quicker to convolve directly on tensor cores.
std::size_t direct_rows(std::span<const std::size_t> reaches, std::size_t columns);

/// For tiles of so many columns. The reaches ascend, and are below half of `fused_points`.
std::vector<ShortGroup> short_groups(std::span<const std::size_t> reaches, std::size_t columns);

/// Without the members at either end whose rows are not wanted.
Interval trimmed(Interval members, std::span<const std::size_t> rows, Interval wanted);

struct alignas(8) ShortRow {
  unsigned row;
  /// As `TeamFft::first_pass` takes it. A wavelet of a low frequency is mostly zeros.
  unsigned live;
};

/// What the spectrum of a block of this size is multiplied by. Taps that the block is too short for
/// are left out.
struct ShortFilters {
  ShortFilters(const Filters& filters, const FilterWriter& write,
               std::span<const std::size_t> of_bank, std::size_t size);

  std::vector<ShortRow> rows;
  /// Row after row.
  std::vector<Complex> values;
};

}  // namespace planeflow::detail
