#include <planeflow/cwt.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>

#include "common/refuse.hpp"
#include "transforms/cwt/analytic_wavelet.hpp"
#include "transforms/filter_bank/wavelet_transform.hpp"

namespace planeflow {
namespace {

constexpr double rows_per_octave = 10;
/// A wavelet fits a signal that spans so many of its standard deviations.
constexpr double fitting_deviations = 6;
/// A longer signal gets the default rows of one this long, since filters grow with their wavelets.
constexpr std::size_t longest_for_default_rows = std::size_t{1} << 20U;
/// In samples, to either side.
constexpr double furthest_reach = 0x1p24;

/// One for all rows, or one for each.
std::vector<detail::AnalyticWavelet> wavelets_for(Cwt parameters) {
  const RowValues cycles = parameters.cycles;
  const std::size_t rows = parameters.frequencies ? parameters.frequencies->size() : 0;
  if (cycles.size() != 1 && (cycles.size() != rows || rows == 0)) {
    detail::refuse_parameter(
        fmt::format("cycles has {} numbers; give one, or one for each of the {} `frequencies`",
                    cycles.size(), rows));
  }
  parameters.frequencies.reset();
  std::vector<detail::AnalyticWavelet> wavelets;
  for (const double own : cycles) {
    parameters.cycles = own;
    wavelets.emplace_back(parameters);
  }
  return wavelets;
}

void check_frequencies(const std::vector<double>& frequencies,
                       const detail::AnalyticWavelet& wavelet, const Incoming& incoming) {
  if (frequencies.empty()) detail::refuse_parameter("frequencies is empty; cwt needs at least one");
  const auto [least, greatest] = std::ranges::minmax(frequencies);
  if (least <= 0) {
    detail::refuse_parameter(fmt::format("frequencies has {}, which is not positive", least));
  }
  const double lowest = wavelet.reach() / furthest_reach;
  if (!incoming.sample_rate && least >= lowest && greatest <= 0.5) return;
  const double rate =
      incoming.required_rate(fmt::format("a frequency of {}", greatest > 0.5 ? greatest : least));
  if (greatest > rate / 2) {
    detail::refuse_parameter(fmt::format(
        "frequencies has {} Hz, which is above half the sample rate of {} Hz", greatest, rate));
  }
  if (least < lowest * rate) {
    detail::refuse_parameter(
        fmt::format("frequencies has {} Hz, whose wavelet spans more than 2^25 samples; stay "
                    "above {:.3g} Hz, or lower the rate with `Resample`",
                    least, lowest * rate));
  }
}

class CwtTransform final : public detail::WaveletTransform {
 public:
  CwtTransform(const Cwt& parameters, const Incoming& incoming)
      : WaveletTransform(parameters.coefficients,
                         {incoming.samples(parameters.hop, "hop", 1, 0x1p20), parameters.edge}),
        parameters_(parameters),
        wavelets_(wavelets_for(parameters)),
        wavelet_(std::ranges::max(wavelets_, {}, &detail::AnalyticWavelet::reach)),
        highest_default_(0.5 / wavelet_.half_peak_frequency()) {
    if (parameters.frequencies) check_frequencies(*parameters.frequencies, wavelet_, incoming);
  }

  [[nodiscard]] Values rows_as_parameters(std::size_t length) const override {
    if (parameters_.frequencies) return {};
    return {{"frequencies", frequencies(length)}};
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    const std::optional<double> rate = parameters_.sample_rate;
    return {{.name = "frequency",
             .unit = rate ? "Hz" : "cycles per sample",
             .positions = frequencies(length)},
            Axis::time(rate, 0, static_cast<double>(hop()))};
  }

  [[nodiscard]] bool rows_rise() const override {
    const auto& given = parameters_.frequencies;
    return !given || given->front() <= given->back();
  }

 private:
  [[nodiscard]] std::size_t rows(std::size_t length) const override {
    if (parameters_.frequencies) return parameters_.frequencies->size();
    const auto span = static_cast<double>(std::min(length, longest_for_default_rows));
    const double lowest = std::max(fitting_deviations * wavelet_.duration() / span,
                                   wavelet_.reach() / furthest_reach);
    const double below = std::floor(rows_per_octave * std::log2(highest_default_ / lowest));
    return 1 + static_cast<std::size_t>(std::max(below, 0.0));
  }

  /// In Hz, if there is a rate.
  [[nodiscard]] std::vector<double> frequencies(std::size_t length) const {
    if (parameters_.frequencies) return *parameters_.frequencies;
    std::vector<double> all(rows(length));
    for (std::size_t row = 0; row < all.size(); ++row) {
      const double octaves = static_cast<double>(all.size() - 1 - row) / rows_per_octave;
      all[row] = parameters_.sample_rate.value_or(1) * highest_default_ * std::exp2(-octaves);
    }
    return all;
  }

  /// Lengths that round up to the same power of two share one, so that they share its tables.
  [[nodiscard]] const detail::FilterBank& bank(std::size_t length) const override {
    length = std::bit_ceil(std::min(length, longest_for_default_rows));
    const std::scoped_lock lock(mutex_);
    if (const auto found = banks_.find(rows(length)); found != banks_.end()) return found->second;
    std::vector<double> per_sample = frequencies(length);
    for (double& frequency : per_sample) frequency /= parameters_.sample_rate.value_or(1);
    return banks_
        .try_emplace(rows(length),
                     detail::AnalyticWavelet::filters(wavelets_, std::move(per_sample)))
        .first->second;
  }

  /// The integral of a wavelet's magnitude is 2 if its envelope is a Gaussian, and else near that.
  [[nodiscard]] double largest_gain() const override { return parameters_.derivative ? 64 : 8; }

  Cwt parameters_;
  std::vector<detail::AnalyticWavelet> wavelets_;
  /// The longest of them.
  detail::AnalyticWavelet wavelet_;
  /// In cycles per sample.
  double highest_default_;
  mutable std::mutex mutex_;
  /// By their number of rows.
  mutable std::map<std::size_t, detail::FilterBank> banks_;
};

}  // namespace

double Cwt::spectrum(double multiple) const {
  const double u = multiple;
  if (wavelet == Wavelet::morse) {
    if (u <= 0) return 0;
    return 2 * std::exp(beta * std::log(u) + beta / gamma * (1 - std::pow(u, gamma)));
  }
  const double scale = cycles.at(0) * cycles.at(0) / 2;
  return 2 * std::exp(-scale * (u - 1) * (u - 1)) - 2 * std::exp(-scale * (u * u + 1));
}

Declaration Cwt::declaration() {
  const Precondition morse{
      "`wavelet=morse`",
      [](const Values& values) { return std::get<std::string>(values.at("wavelet")) == "morse"; },
      true};
  const Precondition morlet{
      "`wavelet=morlet`",
      [](const Values& values) { return std::get<std::string>(values.at("wavelet")) == "morlet"; },
      true};
  return declare<Cwt, CwtTransform>(
      "cwt", "The continuous wavelet transform by frequencies, with an analytic wavelet",
      {{"frequencies",
        &Cwt::frequencies,
        "A row for each, in Hz: 10,20,50, or MIN:MAX:COUNT in geometric steps, or MIN..MAX for "
        "every whole number [ten rows an octave]",
        {.unset = "auto"}},
       {"wavelet", &Cwt::wavelet, "The wavelet", {.choices = {"morse", "morlet"}}},
       {"gamma",
        &Cwt::gamma,
        "The Morse wavelet's symmetry",
        {.least = 1, .most = 20, .needs = morse}},
       {"beta",
        &Cwt::beta,
        "The Morse wavelet's decay; more is sharper in frequency",
        {.least = 2, .most = 1000, .needs = morse}},
       {"cycles",
        &Cwt::cycles,
        "The Morlet wavelet's length, or a list with one for each row; more is sharper in "
        "frequency",
        {.least = 1, .most = 1000, .placeholder = "X|LIST", .needs = morlet}},
       {"edge", &Cwt::edge, "What lies beyond the signal's ends", detail::edge_rules()},
       detail::coefficients_field<Cwt>(),
       {"derivative", &Cwt::derivative, "Use the coefficients' derivative in time, per sample"},
       {"hop",
        &Cwt::hop,
        "From one column to the next; those between are not computed",
        {1, 0x1p20}}});
}

}  // namespace planeflow
