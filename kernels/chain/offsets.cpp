#include "chain/offsets.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "chain/sample_check.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t samples_at_once = 65536;

/// Calls `visit` with the samples of `part`, some at a time, until it returns false.
template <class Visit>
void read_through(const Signal& in, Interval part, const Visit& visit) {
  std::vector<double> samples;
  for (std::size_t first = part.first; first < part.end(); first += samples.size()) {
    samples.resize(std::min(samples_at_once, part.end() - first));
    in.read(first, samples);
    if (!visit(samples)) return;
  }
}

/// Counted from the first sample, so that the mean of a constant is exact. It is 0 if a sample is
/// not finite, so that the check of the samples still names the right one.
double mean_of(const Signal& in, Interval part) {
  std::optional<double> first;
  double sum = 0;
  read_through(in, part, [&](const std::vector<double>& samples) {
    first = first.value_or(samples[0]);
    for (const double sample : samples) sum += sample - *first;
    return true;
  });
  return first && std::isfinite(sum) ? *first + sum / static_cast<double>(part.count) : 0;
}

bool is_drowned(const Signal& in, Interval part) {
  SampleSpread spread;
  read_through(in, part, [&](const std::vector<double>& samples) {
    spread.merge(SampleSpread::of({samples.data(), samples.size()}));
    return spread.is_narrow();
  });
  return spread.is_drowned();
}

}  // namespace

template <class Find>
Signal OffsetRemover::without_offset(const Signal& in, Interval part, Place place,
                                     const Find& find) {
  if (parts_of(in.dtype) > 1) {
    const auto own_part = [&](std::size_t which) {
      Place own = place;
      own.insert(own.end(), {SIZE_MAX, which});
      return without_offset(in.part(which), part, std::move(own), find);
    };
    return Signal::from_parts(own_part(0), own_part(1));
  }
  auto offset = std::make_shared<Offset>();
  if (part.count > samples_at_once && in.read_bytes) {
    const std::scoped_lock lock(mutex_);
    offset = offsets_.try_emplace(std::move(place), offset).first->second;
  }
  return {dtype_of<double>, in.length, [=](std::size_t first, std::span<std::byte> bytes) {
            std::call_once(offset->found, [&] { offset->value = find(in, part); });
            if (std::isnan(offset->value)) throw DrownedSignal();
            std::vector<double> samples(bytes.size() / sizeof(double));
            in.read(first, samples);
            for (double& sample : samples) sample -= offset->value;
            std::memcpy(bytes.data(), samples.data(), bytes.size());
          }};
}

Signal OffsetRemover::apply(const BuiltChain& chain, std::size_t step, const Signal& in,
                            std::size_t index, const Place& place) {
  const SignalStep& own = *chain.signal_steps[step];
  const bool is_linear = step >= chain.first_linear_step;
  const bool centers = is_linear && chain.center_first;
  if (chain.changes_rate[step]) {
    const Interval all{0, in.length};
    if (centers) return own.apply(without_offset(in, all, place, mean_of), index);
    if (number_type(in.dtype) != dtype_of<double>) return own.apply(in, index);
    const bool may_remove =
        is_linear && (chain.standardize || chain.transform->symmetry().ignores_offset);
    const auto find = [may_remove](const Signal& real, Interval part) -> double {
      if (!is_drowned(real, part)) return 0;
      return may_remove ? mean_of(real, part) : NAN;
    };
    return own.apply(without_offset(in, all, place, find), index);
  }
  Signal out = own.apply(in, index);
  const std::size_t count = own.count(in.length);
  if (!centers || count == 0 || own.start(count - 1) + out.length <= in.length) return out;
  // The windows that are not padded only get the type of those that are.
  const std::size_t start = own.start(index);
  const bool needs_mean = start + out.length > in.length || parts_of(in.dtype) > 1;
  Place own_place = place;
  own_place.push_back(index);
  const Interval part{start, needs_mean ? std::min(out.length, in.length - start) : 0};
  return own.apply(without_offset(in, part, std::move(own_place), mean_of), index);
}

}  // namespace planeflow::detail
