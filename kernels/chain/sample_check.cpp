#include "chain/sample_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace planeflow::detail {
namespace {

/// The bits of `SampleCheck::sizes_`.
constexpr std::uint8_t is_not_zero = 1;
constexpr std::uint8_t is_large = 2;

template <class Sample>
Span<const Sample> as_samples(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
}

}  // namespace

SampleSpread SampleSpread::of(Span<const double> samples) {
  SampleSpread spread{bounds_of(samples)};
  spread.loses_digits = spread.is_narrow() && std::ranges::any_of(samples, [](double sample) {
                          return static_cast<float>(sample) != sample;
                        });
  return spread;
}

void SampleSpread::merge(const SampleSpread& other) {
  bounds.least = std::min(bounds.least, other.bounds.least);
  bounds.greatest = std::max(bounds.greatest, other.bounds.greatest);
  loses_digits = loses_digits || other.loses_digits;
}

SampleCheck::SampleCheck(const Router& router, const JobPlan& plan, bool amplifies)
    : router_(&router),
      plan_(&plan),
      limit_(router.chain().standardize
                 ? sample_limit
                 : std::min(sample_limit, router.chain().transform->largest_sample())) {
  const unsigned degree = router.symmetry().degree;
  // Under a fixed floor, all that underflows would have been raised to it anyway.
  const bool has_floor = router.decibels(0) != nullptr &&
                         router.decibels(0)->floor_kind != DecibelScale::Floor::relative;
  if (router.chain().standardize || has_floor) return;
  if (!amplifies) lost_ = FLT_MIN;
  if (degree == 0) return;
  small_ = std::pow(smallest_safe_plane, 1.0 / degree);
  sizes_ = std::vector<std::atomic<std::uint8_t>>(plan.signals().count());
}

template <class Sample>
void SampleCheck::refuse(std::size_t signal, std::size_t first, Span<const Sample> samples) const {
  const Sample* bad = std::find_if_not(samples.begin(), samples.end(), [&](Sample x) {
    return static_cast<float>(std::abs(x)) <= limit_;
  });
  std::string fault = fmt::format("{}, and beyond {:.2g} {}", *bad, limit_,
                                  router_->chain().transform->beyond_largest_sample());
  if (std::isnan(*bad)) fault = "NaN";
  if (std::isinf(static_cast<float>(*bad))) fault = "infinite, or too large for float32";
  const std::size_t index =
      static_cast<std::size_t>(bad - samples.begin()) / parts_of(router_->signals());
  throw SignalError(Error::Kind::invalid_data, signal,
                    fmt::format("sample {} is {}", first + index, fault));
}

void SampleCheck::inspect(std::size_t signal, std::size_t first, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  double peak = 0;
  const DType numbers = number_type(router_->signals());
  if (numbers == dtype_of<float>) {
    peak = peak_of(as_samples<float>(bytes));
    if (!(peak <= limit_)) refuse(signal, first, as_samples<float>(bytes));
  } else if (numbers == dtype_of<double>) {
    const Span<const double> samples = as_samples<double>(bytes);
    const SampleSpread spread = SampleSpread::of(samples);
    peak = spread.peak();
    if (spread.bounds.has_nan || static_cast<float>(peak) > limit_) refuse(signal, first, samples);
    judge_float64(signal, spread, samples.size() / parts_of(router_->signals()));
  }
  if (peak == 0) return;
  if (only_zeros_) only_zeros_ = false;
  if (!sizes_.empty()) sizes_[signal] |= peak < small_ ? is_not_zero : is_large;
}

void SampleCheck::judge_float64(std::size_t signal, SampleSpread spread, std::size_t count) {
  if (router_->chain().standardize) return;
  if (count < plan_->signals()[signal]) {
    const std::scoped_lock lock(mutex_);
    Seen& seen = seen_[signal];
    seen.spread.merge(spread);
    seen.count += count;
    if (seen.count < plan_->samples_read(signal)) return;
    spread = seen.spread;
    seen_.erase(signal);
  }
  if (spread.is_drowned() && !router_->rounding().removes_offset)
    refuse_signal(signal, Fault::drowned);
  if (spread.peak() > 0 && spread.peak() < lost_) refuse_signal(signal, Fault::underflow);
}

SampleSize SampleCheck::size(std::size_t signal) const {
  return !sizes_.empty() && sizes_[signal] == is_not_zero ? SampleSize::small
                                                          : SampleSize::ordinary;
}

}  // namespace planeflow::detail
