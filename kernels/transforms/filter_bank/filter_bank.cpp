#include "transforms/filter_bank/filter_bank.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t smallest_block = 1024;
constexpr std::size_t largest_fft = std::size_t{1} << 30U;

/// Few sizes, so that many rows share each: blocks grow by fours, and lose a quarter to margins.
std::size_t block_for(std::size_t reach) {
  std::size_t size = smallest_block;
  while (size / 8 < reach) size *= 4;
  return size;
}

}  // namespace

std::pair<std::size_t, std::size_t> FilterGroup::members(Interval wanted) const {
  return {std::ranges::lower_bound(rows, wanted.first) - rows.begin(),
          std::ranges::lower_bound(rows, wanted.end()) - rows.begin()};
}

FilterBank::FilterBank(Filters filters)
    : filters_(std::move(filters)), furthest_(reach({0, rows()})) {}

// A piece is 2, 3 or 5 times a power of two, which FFTs are quick at.
Blocking FilterBank::blocking_for(std::size_t reach, std::size_t length_class) const {
  const bool taps = filters_.form == Filters::Form::taps;
  // Taps that reach past the whole signal only ever meet zeros.
  if (taps) reach = std::min(reach, length_class);
  const std::size_t size = block_for(reach);
  if (size < length_class) return {size, size / 8, size - size / 4};
  if (taps) {
    // The zeros before the signal also serve, wrapped around, as those after it.
    const std::size_t margin = std::max(std::bit_ceil(reach), length_class / 4);
    return {length_class + margin, margin, length_class};
  }
  const std::size_t margin = std::max(std::bit_ceil(reach), length_class / 8);
  const std::size_t hop = std::max(length_class, margin / 2);
  return {hop + 2 * margin, margin, hop};
}

std::size_t FilterBank::length_class(std::size_t length) const {
  return std::min(std::bit_ceil(std::max<std::size_t>(length, 16)), 2 * block_for(furthest_));
}

Blocking FilterBank::widest_blocking(std::size_t length_class) const {
  return blocking_for(furthest_, length_class);
}

std::size_t FilterBank::largest_block(std::size_t longest) const {
  std::size_t largest = 0;
  for (std::size_t each = length_class(longest); each >= length_class(1); each /= 2) {
    largest = std::max(largest, widest_blocking(each).size);
  }
  return std::min(largest, largest_fft);
}

std::size_t FilterBank::reach(Interval wanted) const {
  return std::ranges::max(std::span(filters_.reaches).subspan(wanted.first, wanted.count));
}

std::string FilterBank::key(std::size_t length_class) const {
  return fmt::format("{} {} {}", length_class, filters_.parameter, filters_.key);
}

std::vector<FilterGroup> FilterBank::groups(std::size_t length_class) const {
  std::map<std::size_t, FilterGroup> by_size;
  for (std::size_t row = 0; row < rows(); ++row) {
    const Blocking blocking = blocking_for(filters_.reaches[row], length_class);
    if (blocking.size > largest_fft) {
      refuse_parameter(
          fmt::format("{}: the wavelet of row {} is too large for so long a signal: it needs an "
                      "FFT of more than 2^30 points",
                      filters_.parameter, row));
    }
    by_size.try_emplace(blocking.size, FilterGroup{blocking, {}}).first->second.rows.push_back(row);
  }
  std::vector<FilterGroup> result;
  result.reserve(by_size.size());
  for (auto& [size, group] : by_size) result.push_back(std::move(group));
  return result;
}

}  // namespace planeflow::detail
