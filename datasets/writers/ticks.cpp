#include <planeflow/ticks.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace planeflow::datasets {
namespace {

/// The multiples of the finest step of 1, 2 or 5 times a power of ten of which at most `most` lie
/// from `low` to `high`. There is at least one.
std::vector<double> round_numbers(double low, double high, std::size_t most) {
  const double slack = 1e-9 * (high - low);
  std::vector<double> finer;
  for (double power =
           std::pow(10, std::floor(std::log10((high - low) / static_cast<double>(10 * most))));
       ; power *= 10) {
    for (const double step : {power, 2 * power, 5 * power}) {
      const double first = std::ceil((low - slack) / step);
      const auto count = static_cast<std::size_t>(std::floor((high + slack) / step) - first + 1);
      if (count == 0) return {finer[finer.size() / 2]};
      finer.resize(count);
      for (std::size_t i = 0; i < count; ++i) finer[i] = (first + static_cast<double>(i)) * step;
      if (count <= most) return finer;
    }
  }
}

/// Of a value among positions that rise or fall.
double index_of(const std::vector<double>& positions, double value) {
  const bool rises = positions.front() < positions.back();
  const auto next = std::partition_point(positions.begin() + 1, positions.end() - 1,
                                         [&](double each) { return (each < value) == rises; });
  return static_cast<double>(next - positions.begin()) - (*next - value) / (*next - next[-1]);
}

bool is_even(const std::vector<double>& positions) {
  const double step =
      (positions.back() - positions.front()) / static_cast<double>(positions.size() - 1);
  return std::ranges::adjacent_find(positions, [&](double a, double b) {
           return std::abs(b - a - step) > 0.01 * std::abs(step);
         }) == positions.end();
}

/// In mels or octaves no one step fits, so each stretch of the axis gets its own roundest number.
std::vector<double> round_numbers_along(const std::vector<double>& positions, std::size_t most) {
  const auto last = static_cast<double>(positions.size() - 1);
  const auto at = [&](double share) {
    const double index = std::clamp(share * last, 0.0, last);
    const auto before = std::min(static_cast<std::size_t>(index), positions.size() - 2);
    return std::lerp(positions[before], positions[before + 1], index - static_cast<double>(before));
  };
  std::vector<double> numbers;
  for (std::size_t i = 0; i < most; ++i) {
    const auto [low, high] =
        std::minmax({at((static_cast<double>(i) + 0.2) / static_cast<double>(most)),
                     at((static_cast<double>(i) + 0.8) / static_cast<double>(most))});
    numbers.push_back(round_numbers(low, high, 1)[0]);
  }
  return numbers;
}

}  // namespace

std::vector<Tick> round_ticks(const Axis& axis, std::size_t count, std::size_t most) {
  const auto [low, high] = std::minmax({axis.at(0), axis.at(count - 1)});
  const std::vector<double>& own = axis.positions;
  const auto text_of = [](double number) { return fmt::format("{:.12g}", number + 0.0); };
  if (!(high - low > 1e-11 * std::max(-low, high)) || !std::isfinite(high - low))
    return {{0, fmt::format("{:.6g}", axis.at(0))}};

  std::vector<Tick> ticks;
  const bool is_ordered = std::ranges::adjacent_find(own, std::greater_equal()) == own.end() ||
                          std::ranges::adjacent_find(own, std::less_equal()) == own.end();
  if (!is_ordered) {
    // Between rows that were listed in any order, a number has no place.
    for (std::size_t i = 0; i < count; i += (count + most - 1) / most)
      ticks.push_back({static_cast<double>(i), fmt::format("{:.4g}", own[i])});
    return ticks;
  }
  most = std::min(most, count);
  for (const double number : own.empty() || is_even(own) ? round_numbers(low, high, most)
                                                         : round_numbers_along(own, most)) {
    const double index = own.empty() ? (number - axis.first) / axis.step : index_of(own, number);
    ticks.push_back({std::clamp(index, 0.0, static_cast<double>(count - 1)), text_of(number)});
  }
  std::ranges::sort(ticks, {}, &Tick::index);
  return ticks;
}

}  // namespace planeflow::datasets
