#include "transforms/cwt/analytic_wavelet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace planeflow::detail {
namespace {

using std::numbers::pi;

/// What a filter may lose of its spectrum's height, and of the sum of its taps.
constexpr double negligible_level = 1e-10;
constexpr double negligible_tail = 1e-6;
/// In standard deviations: where a Gaussian of the area 2 has such a tail.
constexpr double gaussian_reach = 5.1;
/// Every allowed wavelet's spectrum is negligible from here on.
constexpr double far_frequency = 64;

/// The point between `yes` and `no` up to which `holds`.
template <class Holds>
double last_that_holds(double yes, double no, const Holds& holds) {
  for (int i = 0; i < 60; ++i) {
    const double middle = (yes + no) / 2;
    (holds(middle) ? yes : no) = middle;
  }
  return yes;
}

// A Morse wavelet has no closed form in time, and with a small beta it dies away only as a power.
// Its Fourier integral may be taken along a ray at an angle below pi / 2 gamma. There, the tails
// beyond the time T are at most 2 / (pi sin angle) times the integral over u of
// u^(beta - 1) exp(beta / gamma - a u^gamma - b u), with a = beta / gamma cos(gamma angle) and
// b = 2 pi T sin angle. Laplace's method gives that from its peak, whose place also gives b.
double morse_reach_along(double angle, double gamma, double beta) {
  const double a = beta / gamma * std::cos(gamma * angle);
  const auto b_times_u = [&](double log_u) { return beta - a * gamma * std::exp(gamma * log_u); };
  const auto is_negligible = [&](double log_u) {
    const double decay = a * std::exp(gamma * log_u);
    const double peak = std::exp(beta / gamma + beta * log_u - decay - b_times_u(log_u));
    const double width = std::sqrt(2 * pi / (gamma * gamma * decay + b_times_u(log_u)));
    return 2 / (pi * std::sin(angle)) * peak * width <= negligible_tail;
  };
  const double log_u =
      last_that_holds(-40, -std::log(std::cos(gamma * angle)) / gamma, is_negligible);
  return b_times_u(log_u) / std::exp(log_u) / (2 * pi * std::sin(angle));
}

double morse_reach(double gamma, double beta) {
  double reach = INFINITY;
  for (int i = 0; i < 32; ++i) {
    const double angle = 0.99 * std::pow(0.9, i) * pi / (2 * gamma);
    reach = std::min(reach, morse_reach_along(angle, gamma, beta));
  }
  return reach;
}

}  // namespace

AnalyticWavelet::AnalyticWavelet(const Cwt& parameters)
    : parameters_(parameters),
      lowest_(crossing(negligible_level, 1, 0)),
      highest_(crossing(negligible_level, 1, far_frequency)),
      reach_(parameters.wavelet == Cwt::Wavelet::morse
                 ? morse_reach(parameters.gamma, parameters.beta)
                 : gaussian_reach * duration()) {
  parameters_.frequencies.reset();
  // A Morlet wavelet whose spectrum reaches 0 has a small, negative lobe beyond it.
  if (parameters.wavelet == Cwt::Wavelet::morlet && lowest_ < 0.01) lowest_ = -highest_;
}

double AnalyticWavelet::crossing(double level, double inside, double outside) const {
  return last_that_holds(inside, outside, [&](double u) { return at(u) > level; });
}

double AnalyticWavelet::half_peak_frequency() const {
  // With few cycles, a Morlet wavelet peaks above 1.
  const double peak = last_that_holds(1, 2, [&](double u) { return at(u + 1e-6) > at(u); });
  return crossing(at(peak) / 2, peak, far_frequency);
}

double AnalyticWavelet::duration() const {
  const bool is_morse = parameters_.wavelet == Cwt::Wavelet::morse;
  return (is_morse ? std::sqrt(parameters_.beta * parameters_.gamma) : parameters_.cycles[0]) /
         (2 * pi);
}

// Sampling folds what lies beyond half the rate back into the spectrum.
void AnalyticWavelet::write_spectrum(double frequency, std::span<Complex> block) const {
  std::ranges::fill(block, Complex{});
  const std::ptrdiff_t size = std::ssize(block);
  const double own_bin = frequency * static_cast<double>(size);
  const auto last = static_cast<std::ptrdiff_t>(highest_ * own_bin);
  for (auto bin = static_cast<std::ptrdiff_t>(lowest_ * own_bin); bin <= last; ++bin) {
    Complex& folded = block[static_cast<std::size_t>((bin % size + size) % size)];
    const double height = at(static_cast<double>(bin) / own_bin) / static_cast<double>(size);
    if (parameters_.derivative) {
      folded.im += static_cast<float>(2 * pi * static_cast<double>(bin) /
                                      static_cast<double>(size) * height);
    } else {
      folded.re += static_cast<float>(height);
    }
  }
}

Filters AnalyticWavelet::filters(std::vector<AnalyticWavelet> wavelets,
                                 std::vector<double> frequencies) {
  const AnalyticWavelet first = wavelets[0];
  const Cwt& shared = first.parameters_;
  Filters filters{.form = Filters::Form::spectrum,
                  .edge = shared.edge,
                  .parameter = "frequencies",
                  .key = fmt::format("{} {} {} {} ", static_cast<int>(shared.wavelet), shared.gamma,
                                     shared.beta, shared.derivative)};
  for (const AnalyticWavelet& each : wavelets)
    filters.key += fmt::format("{} ", each.parameters_.cycles[0]);
  filters.key.append(reinterpret_cast<const char*>(frequencies.data()),
                     frequencies.size() * sizeof(double));
  for (std::size_t row = 0; row < frequencies.size(); ++row) {
    const double reach = wavelets[row % wavelets.size()].reach_ / frequencies[row];
    filters.reaches.push_back(static_cast<std::size_t>(std::ceil(reach)));
  }
  if (wavelets.size() == 1) {
    filters.envelopes.emplace([first](double frequency) { return first.at(frequency); },
                              first.lowest_, first.highest_, frequencies, shared.derivative);
  }
  filters.make_writer = [wavelets = std::move(wavelets),
                         frequencies = std::move(frequencies)]() -> FilterWriter {
    return [wavelets, frequencies](std::size_t row, const Blocking& /*blocking*/,
                                   std::span<Complex> block) {
      wavelets[row % wavelets.size()].write_spectrum(frequencies[row], block);
    };
  };
  return filters;
}

}  // namespace planeflow::detail
