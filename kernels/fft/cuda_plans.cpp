#include "fft/cuda_plans.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace planeflow::detail {
namespace {

constexpr std::size_t largest_team = 1024;

unsigned last_team_radix(std::size_t threads) {
  return static_cast<unsigned>(std::gcd(threads, TeamPlan::points));
}

std::optional<std::array<unsigned, 2>> team_radices(std::size_t threads) {
  return middle_radices(threads / last_team_radix(threads), TeamPlan::Middle::all);
}

}  // namespace

std::complex<double> unit_root(std::size_t k, std::size_t n) {
  return std::polar(1.0,
                    2 * std::numbers::pi * static_cast<double>(k % n) / static_cast<double>(n));
}

TableFft::TableFft(std::size_t size) : roots_(size) {
  for (std::size_t k = 0; k < size; ++k) roots_[k] = unit_root(k, size);
}

// Stockham's passes, each for the least prime factor that is left.
void TableFft::operator()(std::vector<std::complex<double>>& values) const {
  const std::size_t size = roots_.size();
  std::vector<std::complex<double>> next(size);
  for (std::size_t done = 1, radix = 2; done < size; done *= radix) {
    while (size / done % radix != 0) ++radix;
    const std::size_t left = size / done / radix;
    for (std::size_t bin = 0; bin < done * radix; ++bin) {
      const std::complex<double> root = roots_[bin * left];
      const std::complex<double>* parts = &values[bin % done * radix * left];
      for (std::size_t i = 0; i < left; ++i) {
        std::complex<double> sum = parts[(radix - 1) * left + i];
        for (std::size_t part = radix - 1; part-- > 0;) sum = sum * root + parts[part * left + i];
        next[bin * left + i] = sum;
      }
    }
    values.swap(next);
  }
}

unsigned FftTable::add_reals(std::span<const float> reals, std::size_t count) {
  const unsigned offset = begin_part();
  const auto at = [&](std::size_t i) { return i < reals.size() ? reals[i] : 0; };
  for (std::size_t i = 0; i < count; i += 2) add(Complex{at(i), at(i + 1)});
  return offset;
}

MiddlePasses::MiddlePasses(std::size_t size, std::array<unsigned, 2> radices, FftTable& table) {
  for (std::size_t span = size; const unsigned radix : radices) {
    if (radix == 1) break;
    each[count++] = {Divisor(radix), Divisor(span / radix), static_cast<unsigned>(size / radix),
                     table.begin_part()};
    for (std::size_t column = 0; column < span / radix; ++column) {
      table.begin_part();
      for (std::size_t power = 1; power < radix; ++power)
        table.add(unit_root(column * power, span));
    }
    table.begin_part();
    span /= radix;
  }
}

std::optional<std::array<unsigned, 2>> middle_radices(std::size_t product,
                                                      std::span<const unsigned> radices) {
  const auto has = [&](std::size_t radix) { return std::ranges::count(radices, radix) > 0; };
  if (product == 1 || has(product)) return std::array{static_cast<unsigned>(product), 1U};
  for (const unsigned radix : radices) {
    if (std::size_t{radix} * radix >= product && product % radix == 0 && has(product / radix))
      return std::array{radix, static_cast<unsigned>(product / radix)};
  }
  return {};
}

DirectPlan::DirectPlan(std::size_t size, std::size_t radix, FftTable& table)
    : rows(static_cast<unsigned>(radix / 2 + 1)),
      columns(static_cast<unsigned>(size / radix)),
      roots(table.begin_part()) {
  for (std::size_t first = 0; first < rows; first += band) {
    for (std::size_t term = 1; term < rows; ++term) {
      for (std::size_t row = first; row < first + band; ++row)
        table.add(unit_root(term * row, radix));
    }
  }
  twiddles = table.begin_part();
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      table.add(unit_root(row * column, size));
  }
}

std::vector<std::size_t> TeamPlan::sizes() {
  std::vector<std::size_t> all;
  for (std::size_t threads = 4; threads <= largest_team; threads += threads < 48 ? 4 : points) {
    // Below this, a second middle pass costs more than the next larger size.
    const bool may_have_two = threads > std::size_t{points} * points;
    const auto radices = team_radices(threads);
    if (radices && (may_have_two || (*radices)[1] == 1)) all.push_back(points * threads);
  }
  return all;
}

std::optional<std::size_t> TeamPlan::size_from(std::size_t least) {
  for (const std::size_t size : sizes()) {
    if (size >= least) return size;
  }
  return {};
}

TeamPlan::TeamPlan(std::size_t size, FftTable& table)
    : threads(size / points),
      last_radix(last_team_radix(size / points)),
      middle(size / points, *team_radices(size / points), table),
      twiddles(table.begin_part()) {
  for (const std::size_t power : {1U, 4U}) {
    for (std::size_t thread = 0; thread < threads.value(); ++thread) {
      table.add(unit_root(thread * power, size));
      table.add(unit_root(2 * thread * power, size));
    }
  }
}

}  // namespace planeflow::detail
