#include "steps/filters/zero_phase.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include <planeflow/steps.hpp>

#include "common/refuse.hpp"
#include "steps/filters/filter_step.hpp"

namespace planeflow {
namespace detail {
namespace {

using SectionKind = FilterSection::Kind;

/// A response dies away within so many of its slowest time constants.
constexpr double time_constants = 15;
constexpr std::size_t most_notches = 1000;

/// The tangent of half a notch's width.
double notch_width(const FilterSection& notch) {
  return std::tan(std::numbers::pi * notch.frequency / notch.sharpness);
}

/// The magnitude of the pole that lies nearest to the unit circle.
double slowest_pole(const FilterSection& section) {
  using std::numbers::pi;
  if (section.kind == SectionKind::notch) {
    const double gain = 1 / (1 + notch_width(section));
    const double middle = gain * std::cos(2 * pi * section.frequency);
    const std::complex<double> root = std::sqrt(std::complex(middle * middle - (2 * gain - 1)));
    return std::max(std::abs(middle + root), std::abs(middle - root));
  }
  const std::complex<double> analog =
      std::polar(std::tan(pi * section.frequency), pi / 2 + pi / (2 * section.sharpness));
  return std::abs((1.0 + analog) / (1.0 - analog));
}

Convolution convolution_of(const ZeroPhaseResponse& response) {
  const auto at = [sections = response.sections](double frequency) {
    double product = 1;
    for (const FilterSection& section : sections) product *= section.at(frequency);
    return product;
  };
  Convolution convolution{
      {.reach = static_cast<std::size_t>(response.reach()), .gain = static_cast<float>(at(0))}};
  for (const auto& [kind, frequency, sharpness] : response.sections)
    convolution.key += fmt::format("{} {} {} ", static_cast<int>(kind), frequency, sharpness);
  convolution.response = [at](std::size_t size) {
    std::vector<std::complex<double>> values(size);
    for (std::size_t bin = 0; bin <= size / 2; ++bin)
      values[bin] = values[(size - bin) % size] = at(double(bin) / static_cast<double>(size));
    return values;
  };
  return convolution;
}

class ZeroPhaseStep : public FilterStep {
 public:
  explicit ZeroPhaseStep(ZeroPhaseResponse response)
      : FilterStep(convolution_of(response)), response_(std::move(response)) {}

  [[nodiscard]] const ZeroPhaseResponse* response() const final { return &response_; }

 private:
  ZeroPhaseResponse response_;
};

/// Throws unless a filter at these frequencies suits the signals' rate.
ZeroPhaseResponse checked_response(const std::string& name, SectionKind kind,
                                   const std::vector<double>& frequencies, double sharpness,
                                   const Incoming& incoming) {
  const double rate = incoming.required_rate(name);
  ZeroPhaseResponse response;
  for (const double hz : frequencies) {
    if (hz >= rate / 2) {
      refuse_parameter(fmt::format(
          "{} is at {} Hz; it must lie below half the sample rate of {} Hz", name, hz, rate));
    }
    if (kind == SectionKind::notch && hz / sharpness >= rate / 2) {
      refuse_parameter(fmt::format(
          "the notch at {} Hz would be wider than half the sample rate; raise `Notch.quality`",
          hz));
    }
    response.sections.push_back({kind, hz / rate, sharpness});
  }
  if (response.reach() <= furthest_filter_reach) return response;
  refuse_parameter(
      fmt::format("{} at {} Hz reaches {:.3g} samples to either side at a rate of {} Hz, and the "
                  "limit is 2^21; "
                  "lower `{}`, or lower the rate first with `Resample`",
                  name, std::ranges::min(frequencies), response.reach(), rate,
                  kind == SectionKind::notch      ? "Notch.quality"
                  : kind == SectionKind::highpass ? "Highpass.order"
                                                  : "Lowpass.order"));
}

template <class Parameters, SectionKind kind>
struct ButterworthStep final : ZeroPhaseStep {
  ButterworthStep(const Parameters& parameters, const Incoming& incoming)
      : ZeroPhaseStep(checked_response(kind == SectionKind::highpass ? "highpass" : "lowpass", kind,
                                       {parameters.hz}, static_cast<double>(parameters.order),
                                       incoming)),
        hz(parameters.hz) {}

  [[nodiscard]] Traits traits() const override {
    Traits own = ZeroPhaseStep::traits();
    (kind == SectionKind::highpass ? own.passband.lowest : own.passband.highest) = hz;
    return own;
  }

  static Declaration declaration(const char* name, const char* help) {
    return declare<Parameters, ButterworthStep>(
        name, help,
        {{"hz",
          &Parameters::hz,
          "The cut-off, where half of an amplitude is left",
          {.least = 1e-12, .most = 1e15, .required = true, .placeholder = "HZ"}},
         {"order",
          &Parameters::order,
          "The Butterworth filter's order, in each direction",
          {.least = 1, .most = 32, .flag = "filter-order"}}});
  }

  double hz;
};

std::vector<double> checked_notches(const std::vector<double>& frequencies) {
  if (!frequencies.empty() && frequencies.size() <= most_notches) return frequencies;
  refuse_parameter(
      fmt::format("notch has {} frequencies; allowed: 1 to {}", frequencies.size(), most_notches));
}

struct NotchStep final : ZeroPhaseStep {
  NotchStep(const Notch& parameters, const Incoming& incoming)
      : ZeroPhaseStep(checked_response("notch", SectionKind::notch, checked_notches(parameters.hz),
                                       parameters.quality, incoming)) {}
};

}  // namespace

double FilterSection::at(double cycles_per_sample) const {
  using std::numbers::pi;
  if (kind == Kind::notch) {
    // A product of sines is the difference of two cosines, without its loss of digits.
    const double distance = 2 * std::sin(pi * (cycles_per_sample + frequency)) *
                            std::sin(pi * (cycles_per_sample - frequency));
    const double width = notch_width(*this) * std::sin(2 * pi * cycles_per_sample);
    return distance * distance / (distance * distance + width * width);
  }
  const double ratio = std::tan(pi * cycles_per_sample) / std::tan(pi * frequency);
  return 1 / (1 + std::pow(ratio, (kind == Kind::lowpass ? 2 : -2) * sharpness));
}

double FilterSection::reach() const {
  const double decay = -std::log(slowest_pole(*this));
  const double order = kind == Kind::notch ? 2 : sharpness;
  return decay > 0 ? time_constants / decay + 2 * order : INFINITY;
}

// Sections with the same poles ring for longer together, but for less than this.
double ZeroPhaseResponse::reach() const {
  double squares = 0;
  for (const FilterSection& section : sections) squares += section.reach() * section.reach();
  return std::ceil(std::sqrt(squares));
}

std::shared_ptr<const SignalStep> merged_filter(const ZeroPhaseResponse& first,
                                                const ZeroPhaseResponse& second) {
  ZeroPhaseResponse both = first;
  both.sections.insert(both.sections.end(), second.sections.begin(), second.sections.end());
  if (both.reach() > furthest_filter_reach) return nullptr;
  return std::make_shared<const ZeroPhaseStep>(std::move(both));
}

}  // namespace detail

Declaration Highpass::declaration() {
  return detail::ButterworthStep<Highpass, detail::SectionKind::highpass>::declaration(
      "highpass", "Remove what lies below this frequency, with zero phase, as SciPy's sosfiltfilt");
}

Declaration Lowpass::declaration() {
  return detail::ButterworthStep<Lowpass, detail::SectionKind::lowpass>::declaration(
      "lowpass", "Remove what lies above this frequency, with zero phase, as SciPy's sosfiltfilt");
}

Declaration Notch::declaration() {
  return declare<Notch, detail::NotchStep>(
      "notch", "Remove narrow bands, such as the mains at 50,100, with zero phase",
      {{"hz",
        &Notch::hz,
        "The middle of each band",
        {.least = 1e-12, .most = 1e15, .required = true, .placeholder = "HZ,..."}},
       {"quality",
        &Notch::quality,
        "A notch's frequency over its width, as in SciPy's iirnotch",
        {.least = 0.1, .most = 1e6, .flag = "notch-quality"}}});
}

}  // namespace planeflow
