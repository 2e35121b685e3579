#include "transforms/filter_bank/cuda_direct_taps.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>

#include "fft/cuda_plans.hpp"

namespace planeflow::detail {
namespace {

/// A row's reach is only a bound. Taps at its ends that sum to so little are left out too.
constexpr double negligible_ends = 1e-6;

struct RowResponse {
  RowResponse() = default;
  RowResponse(const FilterWriter& write, std::size_t row, std::size_t bound)
      : taps(std::bit_ceil(2 * bound + 2)), reach(bound) {
    const std::size_t size = taps.size();
    std::vector<Complex> spectrum(size);
    write(row, {size, size / 2 - 1, 2}, spectrum);
    sum = {static_cast<float>(size) * spectrum[0].re, static_cast<float>(size) * spectrum[0].im};
    for (std::size_t k = 0; k < size; ++k) taps[k] = {spectrum[k].re, spectrum[k].im};
    const TableFft fft(size);
    fft(taps);
    for (double lost = 0; reach > 0; --reach) {
      lost += std::abs(taps[reach]) + std::abs(taps[size - reach]);
      if (lost > negligible_ends) break;
    }
  }

  /// What multiplies the sample so far before a column.
  [[nodiscard]] Complex at(std::ptrdiff_t before) const {
    if (taps.empty() || static_cast<std::size_t>(std::abs(before)) > reach) return {};
    return rounded(taps[static_cast<std::size_t>(before) % taps.size()]);
  }

  /// Wrapped around index 0.
  std::vector<std::complex<double>> taps;
  std::size_t reach = 0;
  Complex sum{};
};

}  // namespace

DirectTaps::DirectTaps(const Filters& filters, std::span<const std::size_t> rows) {
  const FilterWriter write = filters.make_writer();
  while (!rows.empty()) {
    DirectGroup& group = groups.emplace_back();
    std::array<RowResponse, DirectGroup::size> own;
    for (std::size_t i = 0; i < own.size() && !rows.empty(); ++i) {
      own[i] = {write, rows.back(), filters.reaches[rows.back()]};
      group.rows[i] = {static_cast<unsigned>(rows.back()), own[i].sum};
      group.reach = std::max(group.reach, static_cast<unsigned>(own[i].reach));
      rows = rows.first(rows.size() - 1);
    }
    group.steps = 2 * group.reach / DirectGroup::step + 1;
    margin = std::max<std::size_t>(margin, group.reach);
    for (unsigned first = 0; first < group.steps * DirectGroup::step; first += DirectGroup::step) {
      for (unsigned thread = 0; thread < 32; ++thread) {
        for (const unsigned each : {0U, 1U, 8U, 9U}) {
          const unsigned place = first + thread % 4 * 2 + each;
          const Complex tap = own[thread / 8].at(std::ptrdiff_t{group.reach} - place);
          taps.push_back(thread / 4 % 2 == 0 ? tap.re : tap.im);
        }
      }
    }
  }
  taps.resize(taps.size() + std::size_t{2} * DirectGroup::size * DirectGroup::step);
}

}  // namespace planeflow::detail
