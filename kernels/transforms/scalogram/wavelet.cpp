#include "transforms/scalogram/wavelet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <optional>
#include <string_view>
#include <utility>

#include <planeflow/detail/text.hpp>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

using Value = std::complex<double>;
using std::numbers::pi;

/// The derivative of this order of exp(-x^2 - i w x), with unit energy. PyWavelets negates the real
/// ones of the orders 2, 3, 6 and 7.
Wavelet gaussian_derivative(int order, double w) {
  const auto derivative = [order, w](double x) {
    // With u = -2x - iw, the factors obey p[n+1] = u p[n] - 2n p[n-1], as Hermite's polynomials do.
    const Value u(-2 * x, -w);
    Value previous = 0;
    Value factor = 1;
    for (int n = 0; n < order; ++n)
      previous = std::exchange(factor, u * factor - 2.0 * n * previous);
    return factor * std::exp(Value(-x * x, -w * x));
  };
  // For so smooth a function, a plain sum gives the integral to the last digit.
  constexpr double step = 0.125;
  double energy = 0;
  for (int i = -96; i <= 96; ++i) energy += std::norm(derivative(i * step)) * step;
  const double norm = std::sqrt(energy) * (w == 0 && order % 4 >= 2 ? -1 : 1);
  return {5, [derivative, norm](double x) { return derivative(x) / norm; }};
}

Wavelet complex_morlet(double bandwidth, double centre) {
  return {8, [=](double x) {
            return std::exp(Value(-x * x / bandwidth, 2 * pi * centre * x)) /
                   std::sqrt(pi * bandwidth);
          }};
}

/// Shannon's wavelet is the one of order 1.
Wavelet frequency_spline(double order, double bandwidth, double centre) {
  return {20, [=](double x) {
            const double angle = pi * bandwidth * x / order;
            const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
            return std::sqrt(bandwidth) * std::pow(sinc, order) *
                   std::polar(1.0, 2 * pi * centre * x);
          }};
}

/// Plain decimals with dashes between them, each rounded to float32 as PyWavelets keeps it.
std::optional<std::vector<double>> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  for (std::size_t start = 0, end = 0; !text.empty() && start <= text.size(); start = end + 1) {
    end = std::min(text.find('-', start), text.size());
    const std::string_view field = text.substr(start, end - start);
    double value = 0;
    const auto read = std::from_chars(field.begin(), field.end(), value, std::chars_format::fixed);
    // PyWavelets would read ".5" as 5.
    if (read.ec != std::errc{} || read.ptr != field.end() || field.front() == '.' ||
        !(value < 1e9)) {
      return std::nullopt;
    }
    numbers.push_back(static_cast<float>(value));
  }
  return numbers;
}

std::optional<Wavelet> find(std::string_view family, const std::vector<double>& n) {
  const auto is_order = [](double value, double most) {
    return value >= 1 && value <= most && value == std::floor(value);
  };
  if (family == "mexh" && n.empty()) {
    const double norm = std::sqrt(3 * std::sqrt(pi)) / 2;
    return Wavelet{8,
                   [norm](double x) { return Value((1 - x * x) * std::exp(-x * x / 2) / norm); }};
  }
  if (family == "morl" && n.empty()) {
    return Wavelet{8, [](double x) { return Value(std::cos(5 * x) * std::exp(-x * x / 2)); }};
  }
  if ((family == "gaus" || family == "cgau") && n.size() == 1 && is_order(n[0], 8)) {
    return gaussian_derivative(static_cast<int>(n[0]), family == "cgau" ? 1.0 : 0.0);
  }
  if (family == "cmor" && n.size() == 2 && n[0] > 0) return complex_morlet(n[0], n[1]);
  if (family == "shan" && n.size() == 2 && n[0] > 0) return frequency_spline(1, n[0], n[1]);
  if (family == "fbsp" && n.size() == 3 && is_order(n[0], 1e6) && n[1] > 0) {
    return frequency_spline(n[0], n[1], n[2]);
  }
  return std::nullopt;
}

}  // namespace

double Wavelet::step(std::size_t points) const {
  return (2 * bound / static_cast<double>(points - 1) - bound) + bound;
}

std::vector<Value> Wavelet::integral(std::size_t points) const {
  const double spacing = 2 * bound / static_cast<double>(points - 1);
  std::vector<Value> sums(points);
  Value sum = 0;
  for (std::size_t i = 0; i < points; ++i) {
    sum += at(static_cast<double>(i) * spacing - bound);
    sums[i] = sum * step(points);
  }
  return sums;
}

double Wavelet::core(std::size_t points, double negligible) const {
  // Of very many samples, every so-manyth tells enough.
  const double spacing =
      step(points) * static_cast<double>(std::max<std::size_t>(points / 4096, 1));
  double edge = bound;
  double mass = 0;
  while (edge > 0) {
    mass += (std::abs(at(edge)) + std::abs(at(-edge))) * spacing;
    if (!(mass <= negligible)) break;
    edge -= spacing;
  }
  return edge + 2 * spacing;
}

Wavelet parse_wavelet(const std::string& name) {
  const std::string family = lower_case(name.substr(0, 4));
  const auto numbers = parse_numbers(std::string_view(name).substr(family.size()));
  if (const auto wavelet = numbers ? find(family, *numbers) : std::nullopt) return *wavelet;
  refuse_parameter(fmt::format(
      "wavelet \"{}\" is unknown; allowed: mexh, morl, gaus1 to gaus8, cgau1 to cgau8, cmorB-C, "
      "shanB-C and fbspM-B-C, with a bandwidth B above 0, a centre frequency C and a whole order "
      "M, "
      "as in cmor1.5-1.0",
      name));
}

}  // namespace planeflow::detail
