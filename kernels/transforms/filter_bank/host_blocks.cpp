#include "transforms/filter_bank/host_blocks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "fft/octet_fft.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t smallest_margin = 32;
/// A block of a multiple of this has an FFT for knots of every spacing.
constexpr std::size_t block_unit = furthest_knots * BlockFft::smallest;

/// The next size from `least` on that is a multiple of `unit`, and 8, 9, 10 or 12 times a power of
/// two. Those have few passes of an odd radix, and are few enough for rows to share them.
std::size_t next_block_size(std::size_t least, std::size_t unit) {
  for (std::size_t power = std::bit_floor(least) / 8;; power *= 2) {
    for (const std::size_t factor : {8U, 9U, 10U, 12U}) {
      if (factor * power >= least && factor * power % unit == 0) return factor * power;
    }
  }
}

/// For each value. It rises faster than the number of passes, since a block leaves the caches.
double fft_cost(std::size_t size) { return std::pow(std::log2(static_cast<double>(size)), 1.5); }

/// For each value of a filter, which comes from memory once for each tile.
constexpr double filter_cost = 30;

std::size_t margin_for(const FilterBank& bank, std::size_t reach, std::size_t length_class) {
  // Taps that reach past the whole signal only ever meet zeros.
  if (bank.filters().form == Filters::Form::taps) reach = std::min(reach, length_class);
  return std::bit_ceil(std::max(reach, smallest_margin));
}

/// The columns that tiles are multiples of.
std::size_t tile_columns(const FilterBank& bank, std::size_t length_class) {
  return std::min(bank.widest_blocking(length_class).hop, length_class);
}

/// The blocks that cover such a tile most cheaply.
Blocking cheapest_blocking(const FilterBank& bank, std::size_t margin, std::size_t unit,
                           std::size_t length_class) {
  const std::size_t columns = tile_columns(bank, length_class);
  // The zeros before a whole signal also serve, wrapped around, as those after it.
  const bool wraps = bank.filters().form == Filters::Form::taps && columns == length_class;
  Blocking best;
  double least = INFINITY;
  for (Blocking each{2 * margin, margin}; each.hop < columns;) {
    each.size = next_block_size(each.size + 1, unit);
    each.hop = each.size - (wraps && each.size >= columns + margin ? 1 : 2) * margin;
    const double cost =
        static_cast<double>(each.size) *
        (static_cast<double>(divide_up(columns, each.hop)) * fft_cost(each.size) + filter_cost);
    if (cost >= least) continue;
    least = cost;
    best = each;
  }
  return best;
}

}  // namespace

bool interpolates(const FilterBank& bank, Coefficients kind) {
  return bank.filters().envelopes &&
         (kind == Coefficients::magnitude || kind == Coefficients::power);
}

std::vector<FilterGroup> host_groups(const FilterBank& bank, Coefficients kind,
                                     std::size_t length_class) {
  // This refuses a wavelet that is too large, so both back ends have the same limit.
  static_cast<void>(bank.groups(length_class));
  std::map<std::size_t, std::vector<std::size_t>> by_margin;
  for (std::size_t row = 0; row < bank.rows(); ++row) {
    by_margin[margin_for(bank, bank.filters().reaches[row], length_class)].push_back(row);
  }
  const std::size_t columns = tile_columns(bank, length_class);
  std::vector<FilterGroup> groups;
  for (auto& [margin, rows] : by_margin) {
    const std::size_t unit =
        interpolates(bank, kind) ? std::min(4 * margin, block_unit) : BlockFft::smallest;
    const Blocking blocking = cheapest_blocking(bank, margin, unit, length_class);
    // Shorter filters take these blocks too, if that costs them nothing.
    if (!groups.empty() && groups.back().blocking.size == blocking.size &&
        divide_up(columns, groups.back().blocking.hop) == divide_up(columns, blocking.hop)) {
      rows.insert(rows.end(), groups.back().rows.begin(), groups.back().rows.end());
      std::ranges::sort(rows);
      groups.pop_back();
    }
    groups.push_back({blocking, std::move(rows)});
  }
  return groups;
}

std::size_t largest_host_block(const FilterBank& bank, std::size_t longest) {
  const std::size_t length_class = bank.length_class(longest);
  const std::size_t margin = margin_for(bank, bank.reach({0, bank.rows()}), length_class);
  return next_block_size(length_class + 2 * margin, block_unit);
}

// The knots around a block's columns have to lie within its margins.
std::size_t knot_spacing(const FilterBank& bank, std::size_t row, const Blocking& blocking) {
  const std::size_t divisor = std::size_t{1}
                              << std::countr_zero(blocking.size / BlockFft::smallest);
  const std::size_t spacing = std::min({bank.filters().envelopes->widest_spacing(row),
                                        furthest_knots, blocking.margin / 4, divisor});
  return spacing >= closest_knots ? spacing : 1;
}

}  // namespace planeflow::detail
