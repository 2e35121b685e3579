#include "chain/findings.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "chain/values.hpp"

namespace planeflow::detail {
namespace {

/// A monotonic step takes the least value to the least, and the greatest to the greatest.
Extremes after(const PlaneStep& step, const Extremes& before) {
  std::array values{before.least, before.greatest};
  const Tile pair = Tile::whole({1, 2});
  step.on_host({{pair, values.data()}, {pair, values.data()}, &before});
  return {values[0], values[1]};
}

}  // namespace

void refuse_float16(std::size_t signal) {
  throw SignalError(Error::Kind::invalid_data, signal,
                    "its plane has a value too large for float16, which ends at 65504; use "
                    "float32, uint8, decibels (--db) or --standardize");
}

LaneFindings& Findings::of_lane(std::size_t lane,
                                const std::function<std::shared_ptr<LaneFindings>()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto found = lanes_.find(lane); found != lanes_.end()) return *found->second;
  // Pinning memory may wait for a drain, which takes the lock in `check_overflow`.
  lock.unlock();
  std::shared_ptr<LaneFindings> findings = make();
  *findings = {};
  lock.lock();
  return *(lanes_[lane] = std::move(findings));
}

void Findings::check_overflow() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [lane, findings] : lanes_) {
    const std::size_t flag = std::atomic_ref(findings->overflow).load();
    if (flag != 0) refuse_float16(flag - 1);
  }
}

float Findings::peak(std::size_t level) {
  const std::scoped_lock lock(mutex_);
  float greatest = of_passes_.peaks[level];
  for (const auto& [lane, findings] : lanes_) {
    greatest = std::max(greatest, std::atomic_ref(findings->peaks[level]).load());
  }
  return greatest;
}

void Findings::add(std::size_t signal, const Moments& part) {
  const std::scoped_lock lock(mutex_);
  moments_[signal].merge(part);
}

void Findings::add(std::size_t signal, std::size_t level, Extremes part) {
  const std::scoped_lock lock(mutex_);
  Extremes& all = extremes_[signal].try_emplace(level, part).first->second;
  all = {std::min(all.least, part.least), std::max(all.greatest, part.greatest)};
}

Moments Findings::moments(std::size_t signal) {
  const std::scoped_lock lock(mutex_);
  return moments_.at(signal);
}

Extremes Findings::extremes(std::size_t signal, std::size_t level) {
  const std::scoped_lock lock(mutex_);
  auto [known, extremes] = *std::prev(extremes_.at(signal).upper_bound(level));
  for (std::size_t step = known; step < level; ++step) {
    extremes = after(*router_->chain().steps[step], extremes);
  }
  of_passes_.peaks[level] = std::max(of_passes_.peaks[level], peak_of(extremes));
  return extremes;
}

}  // namespace planeflow::detail
