#pragma once

// What the lanes of a job find out, and the job as a whole has to know.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "chain/route.hpp"
#include "chain/samples.hpp"

namespace planeflow::detail {

/// One lane writes this, from its kernels on a GPU. The host can read it at any time.
struct LaneFindings {
  /// The number, plus one, of a signal whose plane does not fit float16.
  std::size_t overflow = 0;
  /// For each level that was measured, the greatest magnitude there.
  float peaks[most_links] = {};
};

[[noreturn]] void refuse_float16(std::size_t signal);

/// Any thread may call any function.
class Findings {
 public:
  explicit Findings(const Router& router) : router_(&router) {}

  /// From `make` the first time.
  LaneFindings& of_lane(std::size_t lane,
                        const std::function<std::shared_ptr<LaneFindings>()>& make);
  /// Throws if a lane has found an overflow.
  void check_overflow();
  /// The greatest magnitude that anybody has measured at a level.
  float peak(std::size_t level);

  /// From the passes over a plane that is made in several tiles.
  void add(std::size_t signal, const Moments& part);
  void add(std::size_t signal, std::size_t level, Extremes part);
  /// Of the whole signal or plane, once those passes have ended.
  Moments moments(std::size_t signal);
  Extremes extremes(std::size_t signal, std::size_t level);

 private:
  const Router* router_;
  std::mutex mutex_;
  std::map<std::size_t, std::shared_ptr<LaneFindings>> lanes_;
  LaneFindings of_passes_;
  std::map<std::size_t, Moments> moments_;
  /// By signal and level.
  std::map<std::size_t, std::map<std::size_t, Extremes>> extremes_;
};

}  // namespace planeflow::detail
