#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <string>

#include <planeflow/steps.hpp>

#include "common/memo.hpp"
#include "common/refuse.hpp"
#include "steps/resample/design.hpp"

namespace planeflow {
namespace {

using detail::Rates;
using detail::refuse_parameter;

constexpr double largest_factor = 4096;

Rates checked_rates(double from, double to) {
  if (from > largest_factor * to || to > largest_factor * from) {
    refuse_parameter(
        fmt::format("resample from {} to {} Hz: the rates may differ by a factor of up to {}", from,
                    to, largest_factor));
  }
  if (!PLANEFLOW_HAS_SOXR && from != to) {
    refuse_parameter(
        "resample needs libsoxr, and this planeflow was built without it; install "
        "libsoxr-dev and build again");
  }
  return {from, to};
}

std::string key_of(const Rates& rates) {
  const detail::Period period = rates.period();
  return fmt::format("resample {} {}", period.in, period.out);
}

/// They are measured when they are first needed, which is never while a job is only planned.
std::shared_ptr<const detail::ResamplerTables> resampler_tables(const Rates& rates) {
  static detail::Memo<detail::ResamplerTables> tables;
  return tables.get(key_of(rates), [&] { return detail::measure_resampler(rates); });
}

detail::Convolution low_pass_for(const Rates& rates) {
  const std::size_t reach = rates.inputs(detail::resampler_reach);
  return {{.reach = reach, .reflects = false, .resamples = true, .period = rates.period()},
          key_of(rates),
          [rates](std::size_t size) {
            const auto tables = resampler_tables(rates);
            return detail::response_of_taps(tables->taps, tables->taps.size() / 2, size);
          }};
}

class ResampleStep final : public SignalStep {
 public:
  ResampleStep(const Resample& parameters, const Incoming& incoming)
      : rates_(checked_rates(incoming.required_rate("resample"), parameters.hz)),
        low_pass_(low_pass_for(rates_)) {}

  [[nodiscard]] Traits traits() const override {
    return {.offset = Offset::kept_between_zeros,
            .sample_rate = rates_.to,
            .changes_nothing = rates_.from == rates_.to,
            .cost = low_pass_.cost() + 4,
            .passband = {.highest = std::min(rates_.from, rates_.to) / 2}};
  }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    return {in.rows, low_pass_.form.period.resampled_length(in.columns), in.channels};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    const Interval filtered = low_pass_.samples_for(out.columns, in.columns);
    const detail::StartCorrection start = rates_.largest_correction();
    if (out.columns.first >= start.rows) return {in, out.rows, filtered};
    const std::size_t end = std::max(filtered.end(), std::min(start.long_columns, in.columns));
    return {in, out.rows, {0, end}};
  }

  [[nodiscard]] std::size_t scratch_bytes(Backend backend, const Tile& /*in*/,
                                          const Tile& out) const override {
    return low_pass_.scratch_bytes(backend, out);
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const StepWork& work) const override {
    detail::convolve_on_host(low_pass_, work);
    detail::interpolate_on_host(low_pass_.form, *resampler_tables(rates_), work);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::convolve_on_cuda(low_pass_, chunk, batch);
    detail::interpolate_on_cuda(low_pass_.form, *resampler_tables(rates_), low_pass_.key, chunk,
                                batch);
  }
#endif

 private:
  Rates rates_;
  detail::Convolution low_pass_;
};

}  // namespace

Declaration Resample::declaration() {
  return with_effect(
      Declaration::Effect::resamples,
      declare<Resample, ResampleStep>(
          "resample", "Resample each signal to this rate, as librosa's soxr_hq",
          {{"hz",
            &Resample::hz,
            "The new sample rate",
            {.least = 1e-12, .most = 1e15, .required = true, .placeholder = "HZ"}}}));
}

}  // namespace planeflow
