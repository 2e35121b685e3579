#include "run/statistics.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "common/values.hpp"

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

LaneStatistics& JobStatistics::of_lane(
    std::size_t lane, const std::function<std::shared_ptr<LaneStatistics>()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto found = lanes_.find(lane); found != lanes_.end()) return *found->second;
  // Pinning memory may wait for a drain, which takes the lock in `check`.
  lock.unlock();
  std::shared_ptr<LaneStatistics> statistics = make();
  *statistics = {};
  lock.lock();
  return *(lanes_[lane] = std::move(statistics));
}

void JobStatistics::check() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [lane, statistics] : lanes_) {
    const std::size_t word = std::atomic_ref(statistics->fault).load();
    refuse_signal(word >> 8U, static_cast<Fault>(word & 255U));
  }
}

float JobStatistics::peak(std::size_t level) {
  const std::scoped_lock lock(mutex_);
  float greatest = of_passes_.peaks[level];
  for (const auto& [lane, statistics] : lanes_) {
    greatest = std::max(greatest, std::atomic_ref(statistics->peaks[level]).load());
  }
  return greatest;
}

void JobStatistics::add(std::size_t signal, const Moments& part) {
  const std::scoped_lock lock(mutex_);
  moments_[signal].merge(part);
}

void JobStatistics::add(std::size_t signal, std::size_t level, const TypedChain& chain,
                        Extremes part) {
  const Bounds own{part.least / chain.gain_at(level), part.greatest / chain.gain_at(level)};
  const std::scoped_lock lock(mutex_);
  Bounds& all = extremes_[signal].try_emplace(level, own).first->second;
  all = {std::fmin(all.least, own.least), std::fmax(all.greatest, own.greatest)};
}

Moments JobStatistics::moments(std::size_t signal) {
  const std::scoped_lock lock(mutex_);
  return moments_.at(signal);
}

void JobStatistics::add_part(std::size_t signal, const TileTask& task, const TypedChain& chain,
                             std::span<const float> values) {
  const double factor = 1 / chain.gain_at(0);
  const std::scoped_lock lock(mutex_);
  std::vector<double>& sums = sums_[{signal, task.sum_number, task.tiles[0].columns.first}];
  sums.resize(values.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * values[i];
}

void JobStatistics::take_sums(std::size_t signal, const TileTask& task, const TypedChain& chain,
                              float* values) {
  const TileView<float> out{task.tiles[0], values};
  const std::size_t channels = out.plane.channels;
  const double gain = chain.gain_at(0);
  const std::scoped_lock lock(mutex_);
  for (std::size_t column = out.columns.first; column < out.columns.end(); ++column) {
    const std::array key{signal, task.sum_number, column};
    const std::vector<double>& sums = sums_.at(key);
    for (std::size_t i = 0; i < sums.size(); ++i)
      out(out.rows.first + i / channels, column, i % channels) = static_cast<float>(sums[i] * gain);
    sums_.erase(key);
  }
}

bool JobStatistics::may_underflow(std::size_t signal, std::size_t level) {
  const std::scoped_lock lock(mutex_);
  return !tile_peaks_[{signal, level}].is_large_enough;
}

void JobStatistics::add_peak(std::size_t signal, std::size_t level, std::size_t tiles,
                             const PeakRule& rule, float peak) {
  const std::scoped_lock lock(mutex_);
  TilePeaks& all = tile_peaks_[{signal, level}];
  all.greatest = std::max(all.greatest, peak);
  all.is_large_enough = all.is_large_enough || !(peak < rule.least);
  if (++all.count == tiles && !all.is_large_enough) refuse_signal(signal, rule.fault(all.greatest));
}

Extremes JobStatistics::extremes(std::size_t signal, std::size_t level, const TypedChain& chain) {
  const std::scoped_lock lock(mutex_);
  const auto [known, bounds] = *std::prev(extremes_.at(signal).upper_bound(level));
  Extremes extremes{static_cast<float>(bounds.least * chain.gain_at(known)),
                    static_cast<float>(bounds.greatest * chain.gain_at(known))};
  for (std::size_t step = known; step < level; ++step) {
    extremes = after(*chain.built().steps[step], extremes);
  }
  of_passes_.peaks[level] = std::max(of_passes_.peaks[level], peak_of(extremes));
  return extremes;
}

}  // namespace planeflow::detail
