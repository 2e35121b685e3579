#include "steps/resample/design.hpp"

#include <fmt/format.h>

#if PLANEFLOW_HAS_SOXR
#include <soxr.h>
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

/// In samples of the lower rate. libsoxr's short stages, before and after its sharp one, reach less
/// far than this.
constexpr double short_stage_reach = 12;

/// What libsoxr makes of some signals of one length, which are interleaved. So are the results.
std::vector<float> run_soxr([[maybe_unused]] const Rates& rates,
                            [[maybe_unused]] const std::vector<float>& in, std::size_t signals,
                            std::size_t results) {
  std::vector<float> out(signals * results);
#if PLANEFLOW_HAS_SOXR
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  std::size_t made = 0;
  const soxr_error_t error = soxr_oneshot(rates.from, rates.to, static_cast<unsigned>(signals),
                                          in.data(), in.size() / signals, nullptr, out.data(),
                                          results, &made, nullptr, &quality, &one_thread);
  if (error != nullptr) refuse_parameter(fmt::format("resample: {}", error));
#endif
  return out;
}

constexpr std::size_t lagrange_points = 8;
using LagrangeNodes = std::array<double, lagrange_points>;

LagrangeNodes lagrange_weights(const LagrangeNodes& nodes, double at) {
  LagrangeNodes weights{};
  for (std::size_t i = 0; i < lagrange_points; ++i) {
    double above = 1;
    double below = 1;
    for (std::size_t j = 0; j < lagrange_points; ++j) {
      above *= j == i ? 1 : at - nodes[j];
      below *= j == i ? 1 : nodes[i] - nodes[j];
    }
    weights[i] = above / below;
  }
  return weights;
}

/// libsoxr's response to an impulse far from the signal's ends, at any time after the impulse.
class ImpulseResponse {
 public:
  explicit ImpulseResponse(const Rates& rates)
      : lower_(std::min(rates.from, rates.to)), table_(2 * middle + 1) {
    // The little that leaks through the filter's stop band differs with an impulse's position among
    // the results. It cancels in the mean of several.
    constexpr std::size_t impulses = 12;
    const auto position = [&](std::size_t impulse) {
      const auto number = static_cast<double>(impulse);
      return rates.inputs((2.5 * resampler_reach + 1.0 / impulses) * (number + 1));
    };
    std::vector<float> in(position(impulses));
    for (std::size_t impulse = 0; impulse < impulses; ++impulse) in[position(impulse)] = 1;
    const std::vector<float> out =
        run_soxr(rates, in, 1, static_cast<std::size_t>(double(in.size()) * rates.to / rates.from));
    for (std::size_t impulse = 0; impulse < impulses; ++impulse)
      add(out, rates.to, static_cast<double>(position(impulse)) / rates.from, 1.0 / impulses);
  }

  double operator()(double seconds) const {
    const double at = seconds * lower_ * oversampling + middle;
    const double first = std::floor(at) - (lagrange_points / 2.0 - 1);
    if (first < 0 || first + lagrange_points > static_cast<double>(table_.size())) return 0;
    const LagrangeNodes weights = lagrange_weights({0, 1, 2, 3, 4, 5, 6, 7}, at - first);
    return std::inner_product(weights.begin(), weights.end(),
                              table_.begin() + std::ptrdiff_t(first), 0.0);
  }

 private:
  static constexpr double oversampling = 12;
  static constexpr auto middle = static_cast<std::size_t>((resampler_reach + 1) * oversampling);

  /// The results around an impulse hold all of its band, so a sum of sincs gives any time.
  void add(const std::vector<float>& out, double rate, double impulse_time, double weight) {
    const double skip = std::floor(rate / lower_);
    const double first = std::ceil((impulse_time - resampler_reach / lower_) * rate);
    std::vector<double> alternating;
    const auto last = std::size_t((impulse_time + resampler_reach / lower_) * rate);
    for (auto i = std::size_t(first); i <= last; i += std::size_t(skip))
      alternating.push_back(out[i] * (alternating.size() % 2 == 0 ? weight : -weight));
    for (std::size_t i = 0; i < table_.size(); ++i) {
      const double time = (static_cast<double>(i) - middle) / oversampling / lower_;
      double at = ((impulse_time + time) * rate - first) / skip;
      if (std::abs(at - std::round(at)) < 1e-8) at = std::round(at) + 1e-8;
      double sum = 0;
      for (std::size_t k = 0; k < alternating.size(); ++k) sum += alternating[k] / (at - double(k));
      const double turns = std::floor(at / 2);
      table_[i] += sum * std::sin(std::numbers::pi * (at - 2 * turns)) / std::numbers::pi;
    }
  }

  double lower_;
  std::vector<double> table_;
};

/// Measures a `StartCorrection`: what libsoxr gives for an impulse near the start, less what it
/// gives elsewhere.
class StartMeasurement {
 public:
  StartMeasurement(const Rates& rates, const ImpulseResponse& response)
      : rates_(rates), response_(&response), form_(rates.largest_correction()) {
    // A correction's weights change ever more slowly with the impulse's distance from the start.
    const std::size_t widest = std::max<std::size_t>(rates.inputs(1) / 5, 1);
    for (std::size_t at = 0; nodes_.empty() || nodes_.back() < form_.long_columns;) {
      nodes_.push_back(at);
      at += std::clamp<std::size_t>(at / 32, 1, widest);
    }
    const auto near = static_cast<std::size_t>(
        std::ranges::lower_bound(nodes_, form_.short_columns) - nodes_.begin());
    // Without a short stage after the sharp one, no result depends on distant samples. Without one
    // before it either, there is nothing to correct.
    measure(near + lagrange_points);
    if (is_negligible(near / 2, measured_.size())) {
      const bool has_none = is_negligible(0, near / 2);
      form_ = {0, 0, has_none ? 0 : form_.rows, form_.short_columns};
    } else {
      measure(nodes_.size());
    }
  }

  void add_to(ResamplerTables& tables) const {
    tables.start = form_;
    tables.start_weights.resize(form_.weights_of(form_.rows).first);
    const std::size_t columns =
        form_.rows > 0 ? std::max(form_.long_columns, form_.short_columns) : 0;
    for (std::size_t column = 0; column < columns; ++column) {
      const auto after = std::ranges::upper_bound(nodes_, column) - nodes_.begin();
      const auto first = static_cast<std::size_t>(
          std::clamp<std::ptrdiff_t>(after - std::ptrdiff_t{lagrange_points / 2}, 0,
                                     std::ssize(measured_) - std::ptrdiff_t{lagrange_points}));
      LagrangeNodes around{};
      for (std::size_t i = 0; i < lagrange_points; ++i) around[i] = double(nodes_[first + i]);
      const LagrangeNodes shares = lagrange_weights(around, static_cast<double>(column));
      for (std::size_t row = 0; row < form_.rows && column < form_.weights_of(row).count; ++row) {
        double weight = 0;
        for (std::size_t i = 0; i < lagrange_points; ++i)
          weight += shares[i] * measured_[first + i][row];
        tables.start_weights[form_.weights_of(row).first + column] = static_cast<float>(weight);
      }
    }
  }

 private:
  /// The nodes up to `end`, several in each run of libsoxr, which designs its filters each time.
  void measure(std::size_t end) {
    constexpr std::size_t most_floats = std::size_t{1} << 22U;
    const std::size_t length = rates_.inputs(resampler_reach + 3 * short_stage_reach);
    const std::size_t at_once =
        std::clamp<std::size_t>(most_floats / std::max(length, form_.rows), 1, 64);
    while (measured_.size() < end) {
      const std::size_t signals = std::min(at_once, end - measured_.size());
      const std::size_t first = measured_.size();
      const bool is_near =
          first < lagrange_points || nodes_[first - lagrange_points] < form_.short_columns;
      const std::size_t rows = is_near ? form_.rows : form_.long_rows;
      std::vector<float> in(signals * length);
      for (std::size_t i = 0; i < signals; ++i) in[nodes_[first + i] * signals + i] = 1;
      const std::vector<float> out = run_soxr(rates_, in, signals, rows);
      for (std::size_t i = 0; i < signals; ++i) {
        std::vector<float>& own = measured_.emplace_back(rows);
        const double impulse_time = static_cast<double>(nodes_[first + i]) / rates_.from;
        for (std::size_t row = 0; row < rows; ++row) {
          own[row] = static_cast<float>(out[row * signals + i] -
                                        (*response_)(double(row) / rates_.to - impulse_time));
        }
      }
    }
  }

  /// Whether the nodes from `first` to `end` differ by no more than what leaks through the filter.
  [[nodiscard]] bool is_negligible(std::size_t first, std::size_t end) const {
    const double least = 3e-5 * (*response_)(0);
    for (std::size_t node = first; node < end; ++node) {
      for (const float difference : measured_[node]) {
        if (std::abs(difference) > least) return false;
      }
    }
    return true;
  }

  Rates rates_;
  const ImpulseResponse* response_;
  StartCorrection form_;
  /// The positions of the impulses, and for those so far the difference in each result.
  std::vector<std::size_t> nodes_;
  std::vector<std::vector<float>> measured_;
};

double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

/// A sinc under a Kaiser window, which is flat to a quarter of the rate and rejects from three
/// quarters on.
std::vector<float> make_interpolation_table() {
  constexpr double beta = 13.1;
  const double peak = bessel_i0(beta);
  std::vector<float> table;
  for (std::size_t phase = 0; phase <= interpolation_phases; ++phase) {
    std::array<double, interpolation_taps> row{};
    for (unsigned tap = 0; tap < interpolation_taps; ++tap) {
      const double x = double(tap) - taps_before - double(phase) / interpolation_phases;
      const double edge = 2 * x / interpolation_taps;
      const double sinc = x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
      row[tap] = sinc * bessel_i0(beta * std::sqrt(1 - edge * edge)) / peak;
    }
    const double sum = std::reduce(row.begin(), row.end());
    for (const double weight : row) table.push_back(static_cast<float>(weight / sum));
  }
  return table;
}

}  // namespace

std::span<const float> interpolation_table() {
  static const std::vector<float> table = make_interpolation_table();
  return table;
}

Period Rates::period() const {
  Period before{0, 1};
  Period period{1, 0};
  double a = from;
  double b = to;
  while (b > 0) {
    const auto times = static_cast<std::size_t>(std::llround((a - std::fmod(a, b)) / b));
    before =
        std::exchange(period, {times * period.in + before.in, times * period.out + before.out});
    const double span = static_cast<double>(period.out) * from;
    if (std::abs(static_cast<double>(period.in) * to - span) <= 1e-14 * span) break;
    a = std::exchange(b, std::fmod(a, b));
  }
  return period;
}

std::size_t Rates::inputs(double lower_samples) const {
  return static_cast<std::size_t>(std::ceil(lower_samples * from / std::min(from, to)));
}

std::size_t Rates::outputs(double lower_samples) const {
  return static_cast<std::size_t>(std::ceil(lower_samples * to / std::min(from, to)));
}

StartCorrection Rates::largest_correction() const {
  return {outputs(short_stage_reach), inputs(resampler_reach + short_stage_reach),
          outputs(resampler_reach), inputs(short_stage_reach)};
}

ResamplerTables measure_resampler(const Rates& rates) {
  const ImpulseResponse response(rates);
  const bool has_two_phases = rates.period().phases() == 2;
  const auto reach = static_cast<std::ptrdiff_t>(rates.inputs(resampler_reach));
  ResamplerTables tables;
  for (std::ptrdiff_t i = -reach; i <= reach; ++i) {
    const auto at = static_cast<double>(i);
    tables.taps.emplace_back(response(at / rates.from),
                             has_two_phases ? response((at + 0.5) / rates.from) : 0);
  }
  StartMeasurement(rates, response).add_to(tables);
  return tables;
}

}  // namespace planeflow::detail
