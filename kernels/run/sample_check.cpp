#include "run/sample_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

namespace planeflow::detail {
namespace {

/// The bits of `SampleCheck::sizes_`.
constexpr std::uint8_t is_not_zero = 1;
constexpr std::uint8_t is_large = 2;

template <class Sample>
Span<const Sample> as_samples(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
}

/// The run whose size counts for a plane's signal. Channels that are mixed have one size together.
std::size_t run_for_size(const JobItem& item, std::size_t row) {
  return item.first_run + (item.span.program->mixes_channels ? 0 : row);
}

/// The plane of this row whose samples lie nearest to a stored one.
std::size_t plane_near(const JobPlan& plan, const JobItem& item, std::size_t row,
                       std::size_t sample) {
  if (item.span.only_measures) return item.plane;
  const Interval prepared = item.span.prepared();
  const double share = static_cast<double>(sample - item.span.stored.first) /
                       static_cast<double>(item.span.stored.count);
  const double position =
      static_cast<double>(prepared.first) + share * static_cast<double>(prepared.count);
  std::size_t plane = item.plane;
  for (const PlannedTiles& tile : plan.tiles_of(item)) {
    if (!tile.planes.has(row)) continue;
    plane = tile.planes.of(row);
    if (static_cast<double>(tile.read.samples().end()) > position) break;
  }
  return plane;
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

SampleCheck::SampleCheck(const JobPlan& plan, bool amplifies) : plan_(&plan), limit_(sample_limit) {
  const TypedChain& chain = plan.chain();
  const bool computes = plan.index().computes();
  if (!computes && !chain.built().standardize) limit_ = chain.largest_sample();
  std::size_t subjects = plan.plan().count();
  if (computes && !plan.is_uniform())
    subjects = plan.items().back().first_run + plan.items().back().span.channels.count;
  if (number_type(plan.stored_type()) == dtype_of<double> && !plan.is_uniform()) {
    expected_.resize(subjects);
    for (const JobItem& item : plan.items()) {
      for (std::size_t row = 0; computes && row < item.span.channels.count; ++row)
        expected_[item.first_run + row] += item.span.stored.count;
      if (computes) continue;
      for (const auto& [task, planes, read] : plan.tiles_of(item)) {
        for (std::size_t row = planes.rows.first; row < planes.rows.end(); ++row)
          expected_[planes.of(row)] += read.window.count;
      }
    }
  }
  const unsigned degree = chain.symmetry().degree;
  // Under a fixed floor, all that underflows would have been raised to it anyway.
  const bool has_floor = chain.decibels(0) != nullptr &&
                         chain.decibels(0)->floor_kind != DecibelScale::Floor::relative;
  if (computes || (!amplifies && !has_floor && !chain.built().standardize)) lost_ = FLT_MIN;
  if (chain.built().standardize || has_floor || degree == 0) return;
  small_ = std::pow(smallest_safe_plane, 1.0 / degree);
  sizes_ = std::vector<std::atomic<std::uint8_t>>(subjects);
}

void SampleCheck::inspect(std::size_t item, std::size_t first, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (plan_->is_uniform()) {
    const bool is_centered = plan_->chain().rounding().centering != Centering::none;
    return judge({item, item, item, first, bytes, is_centered});
  }
  const JobItem& own = plan_->items()[item];
  const Interval stored = own.span.stored;
  const std::size_t sample_bytes = plan_->stored_type().bytes;
  while (!bytes.empty()) {
    const std::size_t column = first % stored.count;
    const std::size_t count = std::min(stored.count - column, bytes.size() / sample_bytes);
    inspect_row(own, first / stored.count, {stored.first + column, count},
                bytes.first(count * sample_bytes));
    first += count;
    bytes = bytes.subspan(count * sample_bytes);
  }
}

void SampleCheck::inspect_row(const JobItem& item, std::size_t row, Interval samples,
                              std::span<const std::byte> bytes) {
  const DType stored = plan_->stored_type();
  if (plan_->index().computes()) {
    const bool is_centered = item.span.rounding(0, stored).centering != Centering::none;
    try {
      judge({item.first_run + row, run_for_size(item, row), 0, samples.first, bytes, is_centered});
    } catch (const SignalError& error) {
      throw SignalError(error.kind(),
                        plane_near(*plan_, item, row, bad_sample(bytes) + samples.first),
                        error.problem());
    }
    return;
  }
  const bool is_centered = plan_->chain().rounding().centering != Centering::none;
  for (const PlannedTiles& tile : plan_->tiles_of(item)) {
    const Interval own = tile.planes.has(row) ? overlap(tile.read.samples(), samples) : Interval{};
    if (own.count == 0) continue;
    const std::size_t in_tile = own.first - tile.read.first - tile.read.window.start;
    const std::size_t plane = tile.planes.of(row);
    judge({plane, plane, plane, tile.task->samples.first + in_tile,
           bytes.subspan((own.first - samples.first) * stored.bytes, own.count * stored.bytes),
           is_centered});
  }
}

std::size_t SampleCheck::bad_sample(std::span<const std::byte> bytes) const {
  const auto find = [&](auto numbers) {
    const auto* bad = std::find_if_not(numbers.begin(), numbers.end(), [&](auto x) {
      return static_cast<float>(std::abs(x)) <= limit_;
    });
    return static_cast<std::size_t>(bad - numbers.begin());
  };
  const bool is_float = number_type(plan_->stored_type()) == dtype_of<float>;
  return (is_float ? find(as_samples<float>(bytes)) : find(as_samples<double>(bytes))) /
         parts_of(plan_->stored_type());
}

template <class Number>
void SampleCheck::refuse(const Part& part, Span<const Number> numbers) const {
  const std::size_t sample = bad_sample(part.bytes);
  const std::size_t parts = parts_of(plan_->stored_type());
  Number bad = numbers[sample * parts];
  if (static_cast<float>(std::abs(bad)) <= limit_) bad = numbers[sample * parts + 1];
  std::string fault = fmt::format("{}, and beyond {:.2g} {}", bad, limit_,
                                  plan_->chain().built().transform->beyond_largest_sample());
  if (std::isnan(bad)) fault = "NaN";
  if (std::isinf(static_cast<float>(bad))) fault = "infinite, or too large for float32";
  const bool counts_in_signal =
      plan_->index().computes() && plan_->index().chain().has(Declaration::Effect::makes_windows);
  throw SignalError(Error::Kind::invalid_data, part.plane,
                    fmt::format("sample {}{} is {}", part.first + sample,
                                counts_in_signal ? " of the whole signal" : "", fault));
}

void SampleCheck::judge(const Part& part) {
  double peak = 0;
  if (number_type(plan_->stored_type()) == dtype_of<float>) {
    peak = peak_of(as_samples<float>(part.bytes));
    if (!(peak <= limit_)) refuse(part, as_samples<float>(part.bytes));
  } else {
    const Span<const double> numbers = as_samples<double>(part.bytes);
    const SampleSpread spread = SampleSpread::of(numbers);
    peak = spread.peak();
    if (spread.bounds.has_nan || static_cast<float>(peak) > limit_) refuse(part, numbers);
    judge_float64(part, spread);
  }
  if (peak == 0) return;
  if (only_zeros_) only_zeros_ = false;
  if (!sizes_.empty()) sizes_[part.size] |= peak < small_ ? is_not_zero : is_large;
}

void SampleCheck::judge_float64(const Part& part, SampleSpread spread) {
  if (part.is_centered && lost_ == 0) return;
  const std::size_t count = part.bytes.size() / plan_->stored_type().bytes;
  const std::size_t expected =
      expected_.empty() ? plan_->plan().lengths().longest() : expected_[part.subject];
  if (count < expected) {
    const std::scoped_lock lock(mutex_);
    Seen& seen = seen_[part.subject];
    seen.spread.merge(spread);
    seen.count += count;
    if (seen.count < expected) return;
    spread = seen.spread;
    seen_.erase(part.subject);
  }
  if (spread.is_drowned() && !part.is_centered) refuse_signal(part.plane, Fault::drowned);
  if (spread.peak() > 0 && spread.peak() < lost_) refuse_signal(part.plane, Fault::underflow);
}

SampleSize SampleCheck::size(std::size_t plane, const JobItem* item) const {
  if (sizes_.empty()) return SampleSize::ordinary;
  std::size_t subject = plane;
  if (plan_->index().computes())
    subject = run_for_size(*item, plan_->source(plane).signal - item->span.channels.first);
  return sizes_[subject] == is_not_zero ? SampleSize::small : SampleSize::ordinary;
}

}  // namespace planeflow::detail
