#include <planeflow/windows.hpp>

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/engine_error.hpp"

namespace planeflow::detail {
namespace {

AnyBinding as_signals(const AnyBinding& signals, std::size_t length) {
  if (length == 0) refuse_argument("a window cannot have a length of 0");
  if (!signals.is_input() || signals.has_halo()) {
    refuse_argument("windows are cut from an input without a halo");
  }
  return signals.is_flat() ? signals.cut(Lengths(1, signals.lengths().total())) : signals;
}

AnyBinding bind(const AnyBinding& whole, std::size_t count, std::size_t length,
                std::function<std::size_t(std::size_t)> start, bool overlap) {
  const auto signals = std::make_shared<const BindingSpec>(BindingAccess::spec(whole));
  return AnyBinding(BindingSpec{.dtype = whole.dtype(),
                                .items = EqualItems{count, length},
                                .place = place::Windows{signals, std::move(start), overlap},
                                .resident = signals->resident});
}

}  // namespace

AnyBinding windows_by_step(const AnyBinding& signals, std::size_t length, std::size_t step) {
  if (step == 0) refuse_argument("windows cannot have a step of 0");
  const AnyBinding whole = as_signals(signals, length);
  const Lengths samples = whole.lengths();
  const auto windows_in = [=](std::size_t own) {
    return own < length ? 0 : (own - length) / step + 1;
  };
  Lengths counts(samples.count(), windows_in(samples.longest()));
  if (samples.ragged()) {
    std::vector<std::size_t> each(samples.count());
    for (std::size_t signal = 0; signal < each.size(); ++signal) {
      each[signal] = windows_in(samples[signal]);
    }
    counts = Lengths(each);
  }
  const auto start = [=](std::size_t window) {
    const std::size_t signal = counts.item_at(window);
    return samples.start(signal) + (window - counts.start(signal)) * step;
  };
  const bool overlap = step < length && counts.total() > samples.total() / length;
  return bind(whole, counts.total(), length, start, overlap);
}

AnyBinding windows_at(const AnyBinding& signal, std::size_t length,
                      const std::vector<std::size_t>& starts) {
  const AnyBinding whole = as_signals(signal, length);
  const Lengths samples = whole.lengths();
  if (samples.count() != 1) {
    refuse_argument(
        fmt::format("windows at listed starts need one signal, not {}", samples.count()));
  }
  // Windows that follow and overlap each other share one stretch of the signal.
  std::vector<Region> stretches;
  const auto in_stretches = std::make_shared<std::vector<std::size_t>>();
  std::size_t before = 0;
  for (std::size_t window = 0; window < starts.size(); ++window) {
    const std::size_t start = starts[window];
    if (start > samples[0] || length > samples[0] - start) {
      refuse_argument(fmt::format("window {} has {} samples from {} on, but the signal has {}",
                                  window, length, start, samples[0]));
    }
    if (window == 0 || start < starts[window - 1] || start - starts[window - 1] >= length) {
      if (window > 0) before += stretches.back().length;
      stretches.push_back({.first = start});
    }
    stretches.back().length = start + length - stretches.back().first;
    in_stretches->push_back(before + start - stretches.back().first);
  }
  const bool overlap = stretches.size() < starts.size();
  return bind(
      whole.regions(std::move(stretches)), starts.size(), length,
      [in_stretches](std::size_t window) { return (*in_stretches)[window]; }, overlap);
}

}  // namespace planeflow::detail
