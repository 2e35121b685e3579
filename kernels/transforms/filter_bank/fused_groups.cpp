#include "transforms/filter_bank/fused_groups.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include <planeflow/detail/sizes.hpp>

#include "steps/row_sums.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t fused_size = fused_points;
/// Up to here, cuFFT's small FFTs are quicker than a block that is mostly empty.
constexpr std::size_t longest_unfused = 256;
/// Longer signals all get the same groups.
constexpr std::size_t longest_that_matters = std::size_t{1} << 17U;
constexpr std::size_t longest_short_reach = 768;
static_assert(fused_size - 2 * longest_short_reach >= RowSums::narrowest_piece);

}  // namespace

FusedGroups::FusedGroups(const FilterBank& bank, std::size_t length, bool sums)
    : bank_(&bank),
      length_(std::bit_ceil(std::clamp(length, longest_unfused, longest_that_matters))),
      sums_(sums) {}

// Taps that reach past the whole signal only ever meet zeros.
std::size_t FusedGroups::reach(std::size_t row, std::size_t length) const {
  const Filters& filters = bank_->filters();
  const bool cut = filters.form == Filters::Form::taps;
  return cut ? std::min(filters.reaches[row], length) : filters.reaches[row];
}

std::size_t FusedGroups::reach(std::size_t row) const {
  return reach(row, length_ < longest_that_matters ? length_ : SIZE_MAX);
}

// The margins may take most of a block only where that spares the few longest rows a group, whose
// spectra cost more than they do.
bool FusedGroups::is_short(std::size_t row) const {
  const std::size_t least_hop = length_ < fused_size ? fused_size / 8 : fused_size / 2;
  return !sums_ && length_ <= fused_size && 2 * reach(row) + least_hop <= fused_size;
}

bool FusedGroups::has_short_rows() const {
  const std::vector<std::size_t>& reaches = bank_->filters().reaches;
  return is_short(static_cast<std::size_t>(std::ranges::min_element(reaches) - reaches.begin()));
}

// Each group costs forward FFTs of its own, so there are few.
FusedGroups::Place FusedGroups::place(std::size_t row) const {
  if (length_ <= longest_unfused || is_short(row)) return {};
  const std::size_t own = reach(row);
  const std::optional<Envelopes>& envelopes = bank_->filters().envelopes;
  Place narrow;
  for (const std::size_t spacing : {4U, 16U, 64U}) {
    if (!envelopes || spacing > envelopes->widest_spacing(row)) break;
    if (own > spacing * fused_size / 4) continue;
    narrow = {true, spacing};
    if (spacing >= 16 || length_ + 2 * own <= spacing * fused_size) break;
  }
  if (narrow.narrow) return narrow;
  for (const std::size_t most : {std::size_t{128}, std::size_t{384}, longest_short_reach}) {
    if (own <= most) return {false, 1, most};
  }
  const std::vector<std::size_t>& cores = bank_->filters().core_reaches;
  const std::size_t core = cores.empty() ? own : std::min(own, cores[row]);
  for (const std::size_t phases : {2U, 3U, 4U, 5U, 6U, 8U, 10U, 12U, 16U}) {
    if (core <= blocking({false, phases}, 0).margin) return {false, phases};
  }
  return {};
}

Blocking FusedGroups::blocking(const Place& place, std::size_t reach) const {
  const std::size_t size = place.phases * fused_size;
  std::size_t margin = round_up(reach, 32);
  if (place.narrow) {
    // A hop is a whole number of pieces, and at most one for each lane of a warp.
    margin = std::max(round_up(reach, fused_size / 2), place.phases > 32 ? size / 4 : 0);
  } else if (place.phases > 1) {
    margin = (size - std::clamp(length_, fused_size, 2 * fused_size)) / 2;
  }
  return {size, margin, size - 2 * margin};
}

bool FusedGroups::take_all() const {
  for (std::size_t row = 0; row < bank_->rows(); ++row) {
    if (!take(row)) return false;
  }
  return true;
}

std::vector<FusedGroup> FusedGroups::groups() const {
  std::map<Place, std::vector<std::size_t>> rows;
  for (std::size_t row = 0; row < bank_->rows(); ++row) {
    if (place(row).phases > 0) rows[place(row)].push_back(row);
  }
  std::vector<FusedGroup> result;
  for (auto& [where, members] : rows) {
    std::size_t furthest = 1;
    for (const std::size_t row : members) furthest = std::max(furthest, reach(row));
    result.push_back({{blocking(where, furthest), std::move(members)}, where.narrow});
  }
  return result;
}

std::string FusedGroups::key() const { return (sums_ ? "sums " : "") + bank_->key(length_); }

}  // namespace planeflow::detail
