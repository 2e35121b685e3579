#pragma once

// Lists a job's items. It walks the planes in their order, and joins the tiles that lie close
// together in one recording into a span.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "plan/job_plan.hpp"

namespace planeflow::detail {

/// `PlaneSource::part`, and the plane's number.
using PartAndPlane = std::pair<std::size_t, std::size_t>;

class SpanPlanner {
 public:
  /// Without limits, all planes stay whole, and each span holds all of its signals.
  SpanPlanner(JobPlan& job, const TilingContext& context, const std::optional<TileLimits>& limits)
      : job_(&job), context_(context), limits_(limits) {}

  void run();

 private:
  /// What follows for the recordings of one layout and number of channels.
  struct Sizing {
    /// Of all rows: the bytes and operations for each prepared sample.
    Workload per_sample{};
    /// The prepared samples that a span's margins cost as much as.
    double margin = 0;
    std::span<const TileTask> tasks{};
    /// Whether signals that are only interleaved should share their spans.
    bool is_worth_sharing = true;
  };

  /// The span that is being filled.
  struct Open {
    Interval samples{};
    Workload tiles{};
    std::size_t first_tile = 0;
    std::size_t pass = 0;
  };

  [[nodiscard]] bool belongs_to(const PlaneSource& first, const PlaneSource& last,
                                const PlaneSource& next) const;
  void add_recording(std::span<PartAndPlane> planes, Interval signals, std::size_t parts);
  void add_window(const PlaneSource& source, std::span<const RowPlanes> planes);
  void add_tiles(const TileTask& task, std::size_t pass, std::span<const RowPlanes> planes);
  [[nodiscard]] bool joins_open_span(const TileTask& task, std::size_t pass, Interval samples,
                                     const Workload& tiles) const;
  void close_span();
  void sort_by_planes(std::size_t first_tile);
  void add_item(SignalSpan span, Interval tiles, std::size_t pass);
  [[nodiscard]] bool writes_output(const SignalSpan& span, Interval tiles) const;
  std::size_t find_mean(std::size_t stage);

  const Sizing& sizing();
  const Sizing& shared_sizing(PlaneSource shared);
  [[nodiscard]] double held_bytes(const Sizing& sizing, const TileTask& task) const;
  [[nodiscard]] bool is_worth_sharing(const Sizing& sizing, const TileTask& whole) const;
  [[nodiscard]] Workload workload_of(Interval prepared) const;
  [[nodiscard]] TileLimits limits_for(const Sizing& sizing, const TileTask& whole) const;
  [[nodiscard]] SpanTracer tracer();

  JobPlan* job_;
  TilingContext context_;
  std::optional<TileLimits> limits_;
  /// By layout, channels and `is_sharing_`.
  std::map<std::tuple<const SignalLayout*, std::size_t, bool>, Sizing> sizings_;

  /// Of the window at hand.
  PlaneSource source_;
  /// Whether its channels are together only because they are interleaved.
  bool is_sharing_ = false;
  std::size_t plane_ = 0;
  std::vector<RowPlanes> window_;
  std::vector<View> views_;
  std::vector<View> next_views_;
  const Sizing* sizing_ = nullptr;
  std::optional<Open> open_;
  /// For each stage of the recording at hand whose mean a pass finds, the key of its moments.
  std::map<std::size_t, std::size_t> means_;

  std::size_t passes_ = 0;
  std::size_t runs_ = 0;
  std::size_t first_run_ = 0;
  std::size_t mean_keys_ = 0;
};

}  // namespace planeflow::detail
