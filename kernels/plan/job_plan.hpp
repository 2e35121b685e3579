#pragma once

// A plan for two element types and one back end: the spans that are the items of the engine's job,
// the tiles that each span serves, and the scratch that they need.

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <planeflow/job_options.hpp>
#include <planeflow/plan.hpp>

#include "plan/padded_tasks.hpp"
#include "plan/span.hpp"
#include "plan/tiling.hpp"

namespace planeflow::detail {

/// What a stage takes from `chunk.scratch`, whatever the chunk holds.
struct ScratchSizes {
  std::size_t transform_bytes = 0;
  /// For one batch of tiles.
  TileFootprint floats{};
  std::size_t tiles = 1;
  /// For one batch of spans.
  SpanFootprint spans{};

  /// On a GPU, for the lists and measurements of each tile of a batch.
  static constexpr std::size_t bytes_per_tile = 216;

  [[nodiscard]] std::size_t bytes(Backend backend) const;
};

/// The planes that some rows of a span give at one place, which lie `step` planes apart.
struct RowPlanes {
  Interval rows{};
  std::size_t first = 0;
  std::size_t step = 0;

  [[nodiscard]] bool has(std::size_t row) const { return row >= rows.first && row < rows.end(); }
  [[nodiscard]] std::size_t of(std::size_t row) const { return first + (row - rows.first) * step; }
};

/// The same tile of each of some planes.
struct PlannedTiles {
  const TileTask* task = nullptr;
  RowPlanes planes{};
  ViewRead read{};
};

/// One item of the job.
struct JobItem {
  SignalSpan span;
  /// Positions among the job's tiles.
  Interval tiles{};
  /// The first plane that it is read for.
  std::size_t plane = 0;
  /// Where steps compute the samples, a check of the stored ones is about a run of a signal's
  /// spans. This is the number of that run for the first row.
  std::size_t first_run = 0;
  /// The items of one pass that writes no output have the same number. The others have 0.
  std::size_t pass = 0;
  SpanFootprint footprint{};
  double cost = 0;
};

class JobPlan {
 public:
  /// Throws if signals or planes cannot have these types.
  JobPlan(const Plan& plan, DType signals, DType planes);
  JobPlan(const JobPlan&) = delete;
  JobPlan& operator=(const JobPlan&) = delete;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const PlaneIndex& index() const { return *plan_.index_; }
  [[nodiscard]] PlaneSource source(std::size_t plane) const {
    return index().source(plan_.in_index(plane), plan_.crop_start(plane));
  }
  /// Of the signals as they are stored.
  [[nodiscard]] DType stored_type() const { return stored_type_; }
  [[nodiscard]] const TypedChain& chain() const { return chain_; }
  /// The number of values in each plane.
  [[nodiscard]] const Lengths& planes() const { return planes_; }
  [[nodiscard]] const TileTask& whole_task(std::size_t length) const { return whole_.at(length); }

  /// Keeps all planes whole, and has each span hold all of its signals. It takes about `allowance`
  /// bytes of scratch if it can.
  void keep_whole(Backend backend, std::size_t allowance);
  /// Cuts planes into tiles where that is needed or quicker, sizes the scratch, and tells `options`
  /// that and where chunks have to end. If the job `amplifies`, any tile may have to round its
  /// samples.
  void fit(TilingContext context, bool amplifies, JobOptions& options);

  // The rest is for after one of those two.

  [[nodiscard]] const ScratchSizes& scratch() const { return scratch_; }
  /// Whether item `i` is signal `i` and gives plane `i`, all of one length. Such a job has no list
  /// of items or tiles.
  [[nodiscard]] bool is_uniform() const { return items_.empty(); }
  [[nodiscard]] std::size_t count() const { return is_uniform() ? plan_.count() : items_.size(); }
  [[nodiscard]] const std::vector<JobItem>& items() const { return items_; }
  [[nodiscard]] std::span<const PlannedTiles> tiles_of(const JobItem& item) const {
    return std::span(tiles_).subspan(item.tiles.first, item.tiles.count);
  }
  /// In operations.
  [[nodiscard]] double cost() const;
  /// Whether some interleaved signals have spans of their own, each of which would read them all.
  [[nodiscard]] bool splits_interleaved() const { return splits_interleaved_; }

 private:
  friend class SpanPlanner;

  std::span<const TileTask> with_padding(std::span<const TileTask> tasks, std::size_t plane) {
    return padded_.of(chain_, tasks, index(), plan_.in_index(plane));
  }
  /// Whether the planes are all parts of the first signal, then all of the second, and so on.
  [[nodiscard]] bool has_all_parts_in_order() const {
    return !plan_.chosen_ && !index().has_events() && !index().stacks_channels();
  }
  [[nodiscard]] bool can_be_uniform() const;
  [[nodiscard]] bool has_interleaved(const TilingContext& context) const;
  void size_transform_scratch(Backend backend, std::size_t allowance);
  void size_buffers(Backend backend, std::size_t allowance, bool amplifies);
  void place_breaks(double most_cost, bool joins_tiles, JobOptions& options) const;

  Plan plan_;
  DType stored_type_;
  TypedChain chain_;
  Lengths planes_;
  /// By the length that reaches the transform.
  std::unordered_map<std::size_t, TileTask> whole_;
  /// The tasks of the planes that are cut.
  std::deque<std::vector<TileTask>> cut_;
  PaddedTasks padded_;
  std::vector<JobItem> items_;
  std::vector<PlannedTiles> tiles_;
  ScratchSizes scratch_;
  bool splits_interleaved_ = false;
};

}  // namespace planeflow::detail
