#include "transforms/filter_bank/envelopes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace planeflow::detail {
namespace {

/// What the spline may add to a response that peaks at 2.
constexpr double largest_spline_error = 1e-6;

double sixth_power(double x) { return x * x * x * x * x * x; }

/// The share of a frequency that knots `periods` apart lose, or copy to other frequencies.
double spline_error(double frequency, double periods) {
  const double offset = std::abs(frequency - 1) * periods;
  if (frequency < 0 || frequency * periods >= 1 || offset >= 0.5) return 1;
  return sixth_power(offset / (1 - offset)) + 1.1 * sixth_power(offset / (1 + offset));
}

double widest_periods(const std::function<double(double)>& response, double lowest,
                      double highest) {
  constexpr int points = 256;
  double periods = 1;
  for (int i = 0; i <= points; ++i) {
    const double frequency = std::lerp(lowest, highest, static_cast<double>(i) / points);
    const double height = std::abs(response(frequency));
    while (height * spline_error(frequency, periods) > largest_spline_error) {
      periods *= 0.98;
      if (periods < 1e-3) return 0;
    }
  }
  return periods;
}

}  // namespace

std::array<float, spline_knots> spline_weights(double phase) {
  // De Boor's recurrence, from a single weight of 1 up to the fifth degree.
  std::array<double, spline_knots> weights{1};
  for (std::size_t degree = 1; degree < spline_knots; ++degree) {
    double carried = 0;
    for (std::size_t i = 0; i < degree; ++i) {
      const double kept =
          weights[i] * (static_cast<double>(i + 1) - phase) / static_cast<double>(degree);
      carried = std::exchange(weights[i], kept + carried) - kept;
    }
    weights[degree] = carried;
  }
  std::array<float, spline_knots> rounded{};
  std::ranges::transform(weights, rounded.begin(), [](double x) { return static_cast<float>(x); });
  return rounded;
}

Envelopes::Envelopes(std::function<double(double)> response, double lowest, double highest,
                     std::vector<double> frequencies, bool derivative)
    : response_(std::move(response)),
      lowest_(lowest),
      highest_(highest),
      frequencies_(std::move(frequencies)),
      derivative_(derivative),
      periods_(
          widest_periods([this](double multiple) { return height(multiple); }, lowest, highest)) {}

std::size_t Envelopes::widest_spacing(std::size_t row) const {
  return std::bit_floor(static_cast<std::size_t>(std::max(periods_ / frequencies_[row], 1.0)));
}

// The band moves to 0, and is divided by the spline's own spectrum.
std::size_t Envelopes::write_filter(std::size_t row, std::size_t spacing,
                                    std::span<float> filter) const {
  std::ranges::fill(filter, 0.0F);
  const std::ptrdiff_t knots = std::ssize(filter);
  const auto size = static_cast<double>(filter.size() * spacing);
  const double own_bin = frequencies_[row] * size;
  const double gain = derivative_ ? 2 * std::numbers::pi * frequencies_[row] : 1;
  const std::ptrdiff_t shift = std::llround(own_bin);
  const std::ptrdiff_t first = std::max<std::ptrdiff_t>(
      {static_cast<std::ptrdiff_t>(lowest_ * own_bin), shift - knots / 2 + 1, 0});
  const std::ptrdiff_t last =
      std::min({static_cast<std::ptrdiff_t>(highest_ * own_bin), shift + knots / 2 - 1, knots - 1});
  for (std::ptrdiff_t bin = first; bin <= last; ++bin) {
    const double angle =
        std::numbers::pi * static_cast<double>(bin - shift) / static_cast<double>(knots);
    const double boost = bin == shift ? 1 : sixth_power(angle / std::sin(angle));
    filter[static_cast<std::size_t>((bin - shift + knots) % knots)] =
        static_cast<float>(height(static_cast<double>(bin) / own_bin) * gain * boost / size);
  }
  return static_cast<std::size_t>(shift);
}

}  // namespace planeflow::detail
