#pragma once

// The blocks in which the host filters a bank's rows.

#include <cstddef>
#include <vector>

#include "transforms/filter_bank/filter_bank.hpp"

namespace planeflow::detail {

/// Knots closer than the first save no time, and those further apart than the second no more.
constexpr std::size_t closest_knots = 8;
constexpr std::size_t furthest_knots = 32;

/// Whether the bank's narrow rows are interpolated between the knots of their envelopes.
bool interpolates(const FilterBank& bank, Coefficients kind);

/// A size suits a `BlockFft`, and a margin is a power of two.
std::vector<FilterGroup> host_groups(const FilterBank& bank, Coefficients kind,
                                     std::size_t length_class);
/// No signal of up to this length has a larger block.
std::size_t largest_host_block(const FilterBank& bank, std::size_t longest);

/// Of a row in a bank that `interpolates`. It is 1 if the row is too wide for knots.
std::size_t knot_spacing(const FilterBank& bank, std::size_t row, const Blocking& blocking);

}  // namespace planeflow::detail
