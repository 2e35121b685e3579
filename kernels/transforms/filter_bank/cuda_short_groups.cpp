#include "transforms/filter_bank/cuda_short_groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <planeflow/detail/sizes.hpp>

#include "fft/block_points.hpp"
#include "transforms/filter_bank/cuda_direct_taps.hpp"

namespace planeflow::detail {
namespace {

/// A group has a forward FFT of its own, so a row starts one only if that saves this share.
constexpr double worthwhile_saving = 0.15;

/// Of one row, in points of an FFT of three passes.
double short_row_cost(std::size_t size, std::size_t margin, std::size_t columns) {
  if (size <= 2 * margin) return INFINITY;
  const bool has_two_passes = size <= 256 && std::has_single_bit(size);
  // The threads that fill up the last warp help only with the middle pass.
  const std::size_t working = short_teams(size) * size / TeamPlan::points;
  const double with_idle =
      static_cast<double>(round_up(working, 32)) / static_cast<double>(working);
  const double per_point = has_two_passes ? 0.7 : 0.3 + 0.7 * with_idle;
  return per_point * static_cast<double>(size * divide_up(columns, size - 2 * margin));
}

double direct_row_cost(std::size_t reach, std::size_t columns) {
  if (reach > DirectTaps::longest_reach) return INFINITY;
  return (0.16 + 0.016 * static_cast<double>(reach)) * static_cast<double>(columns);
}

std::size_t best_short_size(std::size_t margin, std::size_t columns) {
  static const std::vector<std::size_t> sizes = [] {
    std::vector<std::size_t> all = TeamPlan::sizes();
    std::erase_if(all, [](std::size_t size) { return size > fused_points; });
    return all;
  }();
  return std::ranges::min(sizes, {},
                          [&](std::size_t size) { return short_row_cost(size, margin, columns); });
}

unsigned live_points(std::span<const Complex> filter) {
  for (const unsigned live : {1U, 4U}) {
    const auto rest = filter.subspan(filter.size() / TeamPlan::points * live);
    if (std::ranges::all_of(rest, [](Complex z) { return z.re == 0 && z.im == 0; })) return live;
  }
  return TeamPlan::points;
}

}  // namespace

std::vector<std::size_t> rows_by_reach(const FilterBank& bank) {
  std::vector<std::size_t> rows(bank.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return bank.filters().reaches[row]; });
  return rows;
}

// Few warps seldom wait for each other.
std::size_t short_teams(std::size_t size) {
  return std::max<std::size_t>(std::size_t{128} * TeamPlan::points / size, 1);
}

// The rows that are left also pay for a forward FFT and their samples, as much as for two more.
std::size_t direct_rows(std::span<const std::size_t> reaches, std::size_t columns) {
  std::size_t best = 0;
  double saved = 0;
  double most_saved = 0;
  for (std::size_t count = 1; count <= reaches.size() && std::isfinite(saved); ++count) {
    const std::size_t reach = reaches[count - 1];
    const double by_fft = short_row_cost(best_short_size(reach, columns), reach, columns);
    saved += by_fft * (count == reaches.size() ? 3 : 1) - direct_row_cost(reach, columns);
    if (saved <= most_saved) continue;
    best = count;
    most_saved = saved;
  }
  return best;
}

std::vector<ShortGroup> short_groups(std::span<const std::size_t> reaches, std::size_t columns) {
  std::vector<ShortGroup> groups;
  double current = INFINITY;
  for (std::size_t member = reaches.size(); member-- > 0;) {
    const std::size_t margin = reaches[member];
    const auto cost = [&](std::size_t size) { return short_row_cost(size, margin, columns); };
    const std::size_t size = best_short_size(margin, columns);
    const double saved = (current - cost(size)) * static_cast<double>(member + 1);
    if (cost(size) < (1 - worthwhile_saving) * current && saved > 2 * cost(size)) {
      groups.push_back({{size, margin, size - 2 * margin}, {}});
      current = cost(size);
    }
    groups.back().members = {member, groups.back().members.count + 1};
  }
  return groups;
}

Interval trimmed(Interval members, std::span<const std::size_t> rows, Interval wanted) {
  const auto is_wanted = [&](std::size_t member) {
    return rows[member] - wanted.first < wanted.count;
  };
  while (members.count > 0 && !is_wanted(members.end() - 1)) --members.count;
  while (members.count > 0 && !is_wanted(members.first))
    members = {members.first + 1, members.count - 1};
  return members;
}

ShortFilters::ShortFilters(const Filters& filters, const FilterWriter& write,
                           std::span<const std::size_t> of_bank, std::size_t size)
    : values(checked_product(of_bank.size(), size)) {
  const TableFft fft(size);
  std::vector<std::complex<double>> taps(size);
  for (const std::size_t row : of_bank) {
    const std::span own(&values[rows.size() * size], size);
    write(row, {size, size / 2 - 1, 2}, own);
    if (filters.form == Filters::Form::taps) {
      // Between conjugates, the exponent is negative.
      for (std::size_t k = 0; k < size; ++k) taps[k] = {own[k].re, -own[k].im};
      fft(taps);
      for (std::size_t k = 0; k < size; ++k) own[k] = rounded(std::conj(taps[k]));
    }
    rows.push_back({static_cast<unsigned>(row), live_points(own)});
  }
}

}  // namespace planeflow::detail
