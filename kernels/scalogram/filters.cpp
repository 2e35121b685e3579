#include "scalogram/filters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t highest_precision = 24;
/// Tap indices are doubles, which must hold them exactly.
constexpr double largest_scale = 1e12;
constexpr std::size_t smallest_block = 1024;
constexpr std::size_t largest_fft = std::size_t{1} << 30U;

std::size_t sample_points(std::size_t precision) {
  require_within("precision", precision, 1, highest_precision);
  return std::size_t{1} << precision;
}

/// Few sizes, so that many rows share each: blocks grow by fours, and lose a quarter to margins.
std::size_t block_for(std::size_t reach) {
  std::size_t size = smallest_block;
  while (size / 8 < reach) size *= 4;
  return size;
}

Blocking blocking_for(std::size_t reach, std::size_t length_class) {
  const std::size_t size = block_for(reach);
  if (size < length_class) return {size, size / 8, size - size / 4};
  // In one piece, the zeros before the signal also serve, wrapped around, as those after it.
  const std::size_t margin = std::max(std::bit_ceil(reach), length_class / 4);
  return {length_class + margin, margin, length_class};
}

}  // namespace

std::pair<std::size_t, std::size_t> FilterGroup::members(Interval wanted) const {
  return {std::ranges::lower_bound(rows, wanted.first) - rows.begin(),
          std::ranges::lower_bound(rows, wanted.end()) - rows.begin()};
}

FilterBank::FilterBank(const Scalogram& parameters)
    : scales_(parameters.scales),
      wavelet_(parse_wavelet(parameters.wavelet)),
      points_(sample_points(parameters.precision)),
      step_(wavelet_.step(points_)),
      key_(fmt::format("{} {} ", parameters.wavelet, parameters.precision)) {
  if (scales_.empty()) refuse_parameter("scales is empty; a scalogram needs at least one");
  for (const double scale : scales_) {
    if (!(scale > 0 && scale <= largest_scale)) {
      refuse_parameter(fmt::format("scale {} is not a positive number up to 1e12", scale));
    }
    if (taps_.emplace_back(count_taps(scale)) < 2) {
      refuse_parameter(fmt::format("scale {} is too small for wavelet {}; use {:.3g} or more",
                                   scale, parameters.wavelet, 0.5 / wavelet_.bound));
    }
  }
  furthest_ = reach({0, rows()});
  key_.append(reinterpret_cast<const char*>(scales_.data()), scales_.size() * sizeof(double));
}

// PyWavelets truncates here, so the order of these operations decides which sample a tap gets.
std::size_t FilterBank::index_in_integral(double scale, std::size_t tap) const {
  const double index = static_cast<double>(tap) / (scale * step_);
  return index < static_cast<double>(points_) ? static_cast<std::size_t>(index) : points_;
}

std::size_t FilterBank::count_taps(double scale) const {
  auto taps = static_cast<std::size_t>(std::ceil(scale * (2 * wavelet_.bound) + 1));
  // Only the last can lie beyond the wavelet's end, since all others lie within its width.
  while (taps > 1 && index_in_integral(scale, taps - 1) >= points_) --taps;
  return taps;
}

std::size_t FilterBank::length_class(std::size_t length) const {
  return std::min(std::bit_ceil(std::max<std::size_t>(length, 16)), 2 * block_for(furthest_));
}

Blocking FilterBank::widest_blocking(std::size_t length_class) const {
  return blocking_for(std::min(furthest_, length_class), length_class);
}

std::size_t FilterBank::largest_block(std::size_t longest) const {
  std::size_t largest = 0;
  for (std::size_t each = length_class(longest); each >= length_class(1); each /= 2) {
    largest = std::max(largest, widest_blocking(each).size);
  }
  return std::min(largest, largest_fft);
}

std::size_t FilterBank::reach(Interval wanted) const {
  std::size_t furthest = 0;
  for (std::size_t row = wanted.first; row < wanted.end(); ++row) {
    furthest = std::max(furthest, reach(row));
  }
  return furthest;
}

std::string FilterBank::key(std::size_t length_class) const {
  return fmt::format("{} {}", length_class, key_);
}

std::vector<FilterGroup> FilterBank::groups(std::size_t length_class) const {
  std::map<std::size_t, FilterGroup> by_size;
  for (std::size_t row = 0; row < rows(); ++row) {
    // Taps that reach past the whole signal only ever meet zeros.
    const Blocking blocking = blocking_for(std::min(reach(row), length_class), length_class);
    if (blocking.size > largest_fft) {
      refuse_parameter(
          fmt::format("scale {} is too large for so long a signal: it needs an FFT of "
                      "more than 2^30 points",
                      scales_[row]));
    }
    by_size.try_emplace(blocking.size, FilterGroup{blocking, {}}).first->second.rows.push_back(row);
  }
  std::vector<FilterGroup> result;
  result.reserve(by_size.size());
  for (auto& [size, group] : by_size) result.push_back(std::move(group));
  return result;
}

// PyWavelets convolves with the reversed, resampled integral, takes the difference of neighbours,
// multiplies by -sqrt(scale) and keeps the middle. All of that is one filter, made here in double.
void FilterBank::write_taps(std::size_t row, std::span<const std::complex<double>> integral,
                            const Blocking& blocking, std::span<Complex> taps) const {
  const double scale = scales_[row];
  const auto count = static_cast<std::ptrdiff_t>(taps_[row]);
  const auto reversed = [&](std::ptrdiff_t tap) -> std::complex<double> {
    if (tap < 0 || tap >= count) return 0;
    return integral[index_in_integral(scale, static_cast<std::size_t>(count - 1 - tap))];
  };
  const std::ptrdiff_t centre = (count - 2) / 2;
  const double gain = -std::sqrt(scale) / static_cast<double>(blocking.size);
  const auto size = static_cast<std::ptrdiff_t>(blocking.size);
  const auto furthest = static_cast<std::ptrdiff_t>(std::min(reach(row), blocking.margin));
  std::ranges::fill(taps, Complex{});
  for (std::ptrdiff_t delay = -furthest; delay <= furthest; ++delay) {
    const std::complex<double> tap =
        gain * (reversed(centre + delay + 1) - reversed(centre + delay));
    taps[static_cast<std::size_t>((delay + size) % size)] = {static_cast<float>(tap.real()),
                                                             static_cast<float>(tap.imag())};
  }
}

}  // namespace planeflow::detail
