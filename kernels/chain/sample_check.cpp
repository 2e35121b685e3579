#include "chain/sample_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "chain/values_simd.hpp"

namespace planeflow::detail {
namespace {

/// A signal that spans fewer steps of float32 than this shows the rounding in its plane.
constexpr double fewest_steps = 1000;
/// A shorter part of a signal may be flat without the signal being so.
constexpr std::size_t telling_part = 4096;
/// Below this, squares come within 1e4 of the end of float32's range.
constexpr double smallest_for_powers = 1e-17;

template <class T, class Better>
void improve(std::atomic<T>& best, T value, const Better& better) {
  T known = best.load();
  while (better(value, known) && !best.compare_exchange_weak(known, value)) {
  }
}

template <class Sample>
Span<const Sample> as_samples(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
}

}  // namespace

SampleCheck::SampleCheck(const Router& router, Lengths signals)
    : router_(&router),
      signals_(std::move(signals)),
      limit_(router.chain().standardize
                 ? sample_limit
                 : std::min(sample_limit, router.chain().transform->largest_sample())) {}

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
    const SampleBounds bounds = bounds_of(samples);
    peak = std::max(-bounds.least, bounds.greatest);
    if (bounds.has_nan || static_cast<float>(peak) > limit_) refuse(signal, first, samples);
    note_offset(signal, samples.size(), bounds.least, bounds.greatest);
  }
  improve(peak_, peak, std::greater());
}

void SampleCheck::note_offset(std::size_t signal, std::size_t count, double least,
                              double greatest) {
  const double step = 0x1p-23 * std::max(-least, greatest);
  if (greatest == least || greatest - least >= fewest_steps * step) return;
  if (count >= std::min(signals_[signal], telling_part)) improve(drowned_, signal, std::less());
}

std::vector<Warning> SampleCheck::warnings() const {
  std::vector<Warning> all;
  if (router_->chain().standardize) return all;
  if (const std::size_t signal = drowned_; signal != SIZE_MAX) {
    all.push_back(
        {"it varies so little beside its offset that rounding to float32 turns much of it "
         "into noise; --standardize removes the offset before rounding",
         signal});
  }
  const bool squares = router_->chain().transform->meaning().quantity == Meaning::Quantity::power;
  const double peak = peak_;
  if (peak > 0 &&
      peak < (squares ? smallest_for_powers : smallest_for_powers * smallest_for_powers)) {
    all.push_back(
        {fmt::format("no sample is larger than {:.2g}, so the planes underflow float32; "
                     "--standardize rescales the signals first",
                     peak)});
  }
  return all;
}

}  // namespace planeflow::detail
