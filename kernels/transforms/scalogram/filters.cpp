#include "transforms/scalogram/filters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t highest_precision = 24;
/// Tap indices are doubles, which must hold them exactly.
constexpr double largest_scale = 1e12;
/// Of a false band, as a share of the row's true one: what is visible, and what counts as gone.
constexpr double visible_height = 0.1;
constexpr double negligible_height = 0.01;
/// Taps whose magnitudes add up to this change a result by a twentieth of its tolerance at most.
constexpr double negligible_taps = 5e-7;

std::size_t sample_points(std::size_t precision) { return std::size_t{1} << precision; }

}  // namespace

ScalogramFilters::ScalogramFilters(const Scalogram& parameters)
    : scales_(parameters.scales),
      wavelet_(parse_wavelet(parameters.wavelet)),
      points_(sample_points(parameters.precision.value_or(usual_precision))),
      step_(wavelet_.step(points_)),
      key_(fmt::format("{} {} ", parameters.wavelet, points_)) {
  if (scales_.empty()) refuse_parameter("scales is empty; a scalogram needs at least one");
  for (const double scale : scales_) {
    if (!(scale > 0 && scale <= largest_scale)) {
      refuse_parameter(fmt::format("scale {} is not a positive number up to 1e12", scale));
    }
    if (count_taps(scale) < 2) {
      refuse_parameter(fmt::format("scale {} is too small for wavelet {}; use {:.3g} or more",
                                   scale, parameters.wavelet, 0.5 / wavelet_.bound));
    }
  }
  key_.append(reinterpret_cast<const char*>(scales_.data()), scales_.size() * sizeof(double));
}

// PyWavelets truncates here, so the order of these operations decides which sample a tap gets.
std::size_t ScalogramFilters::index_in_integral(double scale, std::size_t tap) const {
  const double index = static_cast<double>(tap) / (scale * step_);
  return index < static_cast<double>(points_) ? static_cast<std::size_t>(index) : points_;
}

std::size_t ScalogramFilters::count_taps(double scale) const {
  auto taps = static_cast<std::size_t>(std::ceil(scale * (2 * wavelet_.bound) + 1));
  // Only the last can lie beyond the wavelet's end, since all others lie within its width.
  while (taps > 1 && index_in_integral(scale, taps - 1) >= points_) --taps;
  return taps;
}

Filters ScalogramFilters::described() const {
  Filters filters{.form = Filters::Form::taps, .parameter = "scales", .key = key_};
  for (const double scale : scales_) filters.reaches.push_back(reach(scale));
  filters.make_writer = [self = *this]() -> FilterWriter {
    return [self, integral = self.wavelet_.integral(self.points_)](
               std::size_t row, const Blocking& blocking, std::span<Complex> block) {
      self.write_taps(self.scales_[row], integral, blocking, block);
    };
  };
  const double core =
      wavelet_.core(points_, negligible_taps / std::sqrt(std::ranges::max(scales_)));
  for (const double scale : scales_) {
    filters.core_reaches.push_back(
        std::min(reach(scale), static_cast<std::size_t>(core * scale) + 3));
  }
  filters.make_far_taps = [self = *this] { return self.far_taps(); };
  return filters;
}

// The integral ends near 0 but not at it, and the step from there is the first of `write_taps`.
std::vector<FarTap> ScalogramFilters::far_taps() const {
  const std::vector<std::complex<double>> integral = wavelet_.integral(points_);
  std::vector<FarTap> taps;
  for (const double scale : scales_) {
    const std::size_t count = count_taps(scale);
    const std::complex<float> tap(-std::sqrt(scale) *
                                  std::conj(integral[index_in_integral(scale, count - 1)]));
    taps.push_back({count / 2, {tap.real(), tap.imag()}});
  }
  return taps;
}

// The families that can be higher than 2 are highest at 0.
double ScalogramFilters::largest_gain() const {
  const double height = std::max(std::abs(wavelet_.at(0)), 2.0);
  return std::sqrt(std::ranges::max(scales_)) * 2 * wavelet_.bound * height;
}

// Truncated indices add a sawtooth of the height `step` to the integral. Each of its harmonics is a
// copy of the row's band at another frequency, up to `scale * step / pi` times as high.
std::vector<std::string> ScalogramFilters::warnings() const {
  const double largest = std::ranges::max(scales_);
  const auto height = [&](std::size_t points) {
    return largest * wavelet_.step(points) / std::numbers::pi;
  };
  if (height(points_) <= visible_height) return {};
  std::size_t precision = 1;
  while (precision < highest_precision && height(sample_points(precision)) > negligible_height) {
    ++precision;
  }
  const std::string remedy = height(sample_points(precision)) <= visible_height
                                 ? fmt::format("`precision={}` removes them, and", precision)
                                 : "no `precision` removes them, but";
  return {fmt::format(
      "scales above {:.3g} show false bands, since PyWavelets' method samples the wavelet too "
      "coarsely for them; {} the transform cwt has none",
      visible_height * std::numbers::pi / step_, remedy)};
}

// PyWavelets convolves with the reversed, resampled conjugate of the integral, takes the difference
// of neighbours, multiplies by -sqrt(scale) and keeps the middle. All of that is one filter, made
// here in double.
void ScalogramFilters::write_taps(double scale, std::span<const std::complex<double>> integral,
                                  const Blocking& blocking, std::span<Complex> taps) const {
  const auto count = static_cast<std::ptrdiff_t>(count_taps(scale));
  const auto reversed = [&](std::ptrdiff_t tap) -> std::complex<double> {
    if (tap < 0 || tap >= count) return 0;
    return std::conj(integral[index_in_integral(scale, static_cast<std::size_t>(count - 1 - tap))]);
  };
  const std::ptrdiff_t centre = (count - 2) / 2;
  const double gain = -std::sqrt(scale) / static_cast<double>(blocking.size);
  const auto size = static_cast<std::ptrdiff_t>(blocking.size);
  const auto furthest = static_cast<std::ptrdiff_t>(std::min(reach(scale), blocking.margin));
  std::ranges::fill(taps, Complex{});
  for (std::ptrdiff_t delay = -furthest; delay <= furthest; ++delay) {
    const std::complex<double> tap =
        gain * (reversed(centre + delay + 1) - reversed(centre + delay));
    taps[static_cast<std::size_t>((delay + size) % size)] = {static_cast<float>(tap.real()),
                                                             static_cast<float>(tap.imag())};
  }
}

}  // namespace planeflow::detail
