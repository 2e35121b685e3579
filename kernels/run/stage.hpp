#pragma once

// The stage that takes a chunk's items through a chain, in a scratch of a fixed size.

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <planeflow/chunk.hpp>

#include "plan/batching.hpp"
#include "run/signal_executor.hpp"

namespace planeflow::detail {

struct StageWork {
  const JobPlan& plan;
  /// Positions among the plan's items.
  Interval items;
  /// Where the samples of each of those spans are, from 0, or under `JobPlan::keep_whole` those of
  /// each signal.
  std::function<const std::byte*(std::size_t)> samples;
  bool has_whole_signals = false;
  /// The outputs of the tiles follow one another without gaps.
  std::byte* out = nullptr;
  /// Null if all planes are whole, and nobody asks what was measured.
  JobStatistics* statistics = nullptr;
  /// Says what is known of a tile's samples, and may give the tile another chain. The item is null
  /// in a uniform job.
  std::function<void(ReadyTile&, const JobItem*)> classify{};
  /// Whether the host has looked at the stored samples.
  bool are_checked = false;
  /// Whether the signals of a uniform job lie evenly apart, and `classify` says the same of all.
  bool are_even = false;
};

/// The plan of an `enqueue`, which makes whole planes of whole signals. `planes` may be complex.
/// If it `scales`, large signals get more scratch than `enqueue_scratch_bytes` says.
std::shared_ptr<const JobPlan> whole_planes(Backend backend, const Plan& plan, DType signals,
                                            DType planes, bool scales = false);

/// These return early if the job has been cancelled.
void run_stage(const HostChunk& chunk, const StageWork& work);
void run_stage(const CudaChunk& chunk, const StageWork& work);

/// The transform and the steps after it, for one back end. A level's values are those of the
/// current batch.
class TileExecutor {
 public:
  /// Leaves the rest in `scratch`.
  TileExecutor(Span<std::byte>& scratch, const ScratchSizes& sizes, JobStatistics* statistics,
               std::byte* out);
  virtual ~TileExecutor() = default;

  /// Makes the items, unless `chunk` is cancelled.
  void make(const Chunk& chunk, const StageWork& work);
  void make(const Chunk& chunk, std::span<const ReadyTile> tiles);

 protected:
  [[nodiscard]] const ReadyTile& tile() const { return tiles_[0]; }
  [[nodiscard]] const TypedChain& chain() const { return *tile().chain; }
  /// Where the batch has the values of a level.
  [[nodiscard]] float* values(std::size_t level) const;

  const ScratchSizes* sizes_;
  JobStatistics* statistics_;
  /// Those of the batch, or one that stands for all.
  std::span<const ReadyTile> tiles_;
  TileBatch batch_;
  /// Of the batch's first tile.
  std::byte* out_;
  Span<std::byte> transform_scratch_;
  float* rounded_;
  /// Whether steps on the signal have made samples that the transform may not be able to take.
  bool checks_samples_ = false;

 private:
  virtual SignalExecutor& signals() = 0;
  /// Sets `batch_`.
  virtual void begin_batch(std::span<const ReadyTile> tiles) = 0;
  /// Looks at samples that the host has not seen, before they are loaded.
  virtual void check_loads(std::span<const LoadWork> /*loads*/) {}
  /// Returns the first level that has still to be measured and passed on.
  virtual std::size_t transform() = 0;
  /// These two copy the batch's values of level 0 to and from the host, and wait for that.
  virtual void copy_values_to(std::span<float> on_host) = 0;
  virtual void copy_values_from(std::span<const float> on_host) = 0;
  /// Of each tile. On a GPU it waits for them.
  virtual std::vector<Extremes> extremes(std::size_t level) = 0;
  /// These two give the next step the extremes of each plane.
  virtual void set_extremes(std::span<const Extremes> of_planes) = 0;
  virtual void measure(std::size_t level, const PeakRule& rule) = 0;
  virtual void step(std::size_t level) = 0;
  virtual void convert() = 0;

  /// Makes some items of a uniform job from `first` on, and returns how many.
  std::size_t make_uniform(const Chunk& chunk, const StageWork& work, std::size_t first);
  /// The same without a list, since a GPU makes a tiny plane in less time than listing it takes.
  std::size_t make_even(const Chunk& chunk, const StageWork& work, std::size_t first);
  void make_spans(const Chunk& chunk, const StageWork& work, Interval items);
  void make_batch();
  void load_samples();
  void add_parts();
  void load_sums();
  void measure_level(std::size_t level);

  std::array<float*, 2> buffers_;
  SpanBuffers span_buffers_;
  std::vector<ReadySpan> spans_;
  std::vector<ReadyTile> ready_;
  std::vector<LoadWork> loads_;
};

/// For `HostTrial`.
void run_tiles(const HostChunk& chunk, const ScratchSizes& sizes, JobStatistics& statistics,
               std::span<const ReadyTile> tiles, std::byte* out);

}  // namespace planeflow::detail
