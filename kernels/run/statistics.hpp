#pragma once

// What the lanes of a job find out, and the job as a whole has to know.

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "plan/faults.hpp"
#include "plan/samples.hpp"
#include "plan/typed_chain.hpp"

namespace planeflow::detail {

/// One lane writes this, from its kernels on a GPU. The host can read it at any time.
struct LaneStatistics {
  /// A fault and its signal are one word, so that threads may race to note theirs.
  PLANEFLOW_HOST_DEVICE void note(std::size_t signal, Fault found) {
    if (found != Fault::none) fault = signal << 8U | static_cast<std::size_t>(found);
  }

  std::size_t fault = 0;
  /// For each level that was measured, the greatest magnitude there.
  float peaks[most_links] = {};
};

/// Any thread may call any function.
class JobStatistics {
 public:
  /// From `make` the first time.
  LaneStatistics& of_lane(std::size_t lane,
                          const std::function<std::shared_ptr<LaneStatistics>()>& make);
  /// Throws if a lane has found a fault.
  void check();
  /// The greatest magnitude that anybody has measured at a level.
  float peak(std::size_t level);

  /// From the passes over a plane that is made in several tiles.
  void add(std::size_t signal, const Moments& part);
  void add(std::size_t signal, std::size_t level, const TypedChain& chain, Extremes part);
  /// Of the whole signal or plane, once those passes have ended.
  Moments moments(std::size_t signal);
  Extremes extremes(std::size_t signal, std::size_t level, const TypedChain& chain);

  /// Adds the values of a task of `Purpose::part` to the sums of its column.
  void add_part(std::size_t signal, const TileTask& task, const TypedChain& chain,
                std::span<const float> values);
  /// Sets level 0 of a task whose parts have all been added, and forgets their sums.
  void take_sums(std::size_t signal, const TileTask& task, const TypedChain& chain, float* values);

  /// Whether no tile of such a plane has yet reached the least peak that its level allows.
  bool may_underflow(std::size_t signal, std::size_t level);
  /// Takes the peak of one of its `tiles`. Throws if that was the last, and all have underflowed.
  void add_peak(std::size_t signal, std::size_t level, std::size_t tiles, const PeakRule& rule,
                float peak);

 private:
  /// Without a chain's gain, since tiles of one plane may be made with and without one.
  struct Bounds {
    double least = 0;
    double greatest = 0;
  };
  struct TilePeaks {
    std::size_t count = 0;
    float greatest = 0;
    bool is_large_enough = false;
  };

  std::mutex mutex_;
  std::map<std::size_t, std::shared_ptr<LaneStatistics>> lanes_;
  LaneStatistics of_passes_;
  std::map<std::size_t, Moments> moments_;
  /// By signal and level.
  std::map<std::size_t, std::map<std::size_t, Bounds>> extremes_;
  std::map<std::pair<std::size_t, std::size_t>, TilePeaks> tile_peaks_;
  /// By signal, `TileTask::sum_number` and column. They are without a chain's gain too.
  std::map<std::array<std::size_t, 3>, std::vector<double>> sums_;
};

}  // namespace planeflow::detail
