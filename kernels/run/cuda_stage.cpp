// The stage on a GPU, which takes a batch of tiles through each link in one launch.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <planeflow/scratch.hpp>

#include "common/cuda_check.hpp"
#include "run/cuda_signal_executor.hpp"
#include "run/stage.hpp"

namespace planeflow::detail {
namespace {

static_assert(sizeof(StepWork) >= std::max(sizeof(TransformWork), sizeof(LoadWork)));
static_assert(sizeof(StepWork) + sizeof(Moments) + sizeof(ExtremeKeys) + sizeof(Extremes) <=
              ScratchSizes::bytes_per_tile);

/// The lane keeps these, so that a repeated job pins no memory.
std::shared_ptr<LaneStatistics> spare_statistics(const CudaChunk& chunk) {
  using Spares = std::vector<std::shared_ptr<LaneStatistics>>;
  auto& spares = chunk.state<Spares>("statistics", [] { return Spares(); });
  for (const auto& spare : spares) {
    if (spare.use_count() == 1) return spare;
  }
  void* pinned = nullptr;
  check_cuda(cudaMallocHost(&pinned, sizeof(LaneStatistics)), "cudaMallocHost");
  return spares.emplace_back(static_cast<LaneStatistics*>(pinned),
                             [](LaneStatistics* unused) { ignore_cuda(cudaFreeHost(unused)); });
}

/// Marks the stream, and waits for the mark before. A launch cannot be taken back, so this bounds
/// what a cancelled job has still to run.
void wait_for_last_mark(const CudaChunk& chunk) {
  const auto& mark = chunk.state<std::shared_ptr<CUevent_st>>("mark", [] {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
    return std::shared_ptr<CUevent_st>(
        event, [](cudaEvent_t unused) { ignore_cuda(cudaEventDestroy(unused)); });
  });
  check_cuda(cudaEventSynchronize(mark.get()), "work on the GPU");
  check_cuda(cudaEventRecord(mark.get(), chunk.stream), "cudaEventRecord");
}

class CudaTileExecutor final : public TileExecutor {
 public:
  CudaTileExecutor(const CudaChunk& chunk, const StageWork& work, Span<std::byte> scratch)
      : TileExecutor(scratch, work.plan.scratch(), work.statistics, work.out),
        chunk_(chunk),
        table_(carve<StepWork>(scratch, sizes_->tiles), chunk.stream),
        signals_(chunk, table_, carve<Moments>(scratch, sizes_->tiles), sizes_->tiles,
                 work.are_checked),
        keys_(carve<ExtremeKeys>(scratch, sizes_->tiles)),
        extremes_(carve<Extremes>(scratch, sizes_->tiles)) {}

 private:
  SignalExecutor& signals() override { return signals_; }

  void begin_batch(std::span<const ReadyTile> tiles) override {
    constexpr std::size_t batches_per_mark = 32;
    ++batches_;
    if (batches_ % batches_per_mark == 0 && chunk_.lanes > 0) wait_for_last_mark(chunk_);
    batch_ = next_tile_batch(tiles, *sizes_);
    listed_.reset();
  }

  void check_loads(std::span<const LoadWork> loads) override {
    const TileTask& task = *tile().task;
    if (statistics_ != nullptr && is_unchecked() && chain().signals() == dtype_of<double> &&
        !chain().rounding().needs_moments() && task.samples.count == task.length) {
      note_drowned(signals_.batch_of(loads), parts(), notes(0, {}), chunk_.stream);
    }
  }

  std::size_t transform() override {
    using Kind = FusionChoice::Kind;
    const Batch<TransformWork> batch = transform_work();
    if (checks_samples_ && (!is_unchecked() || chain().largest_sample() <= 1))
      note_too_large(batch, parts(), chain().largest_sample(), notes(0, {}), chunk_.stream);
    const bool is_checked = statistics_ != nullptr;
    const PeakRule rule = is_checked ? chain().peak_rule(0, tile().size) : PeakRule();
    const FusionChoice choice =
        choose_fusion(chain(), *tile().task, batch_.longest, rule, is_checked);
    const Fusion& fusion = chain().fusion();
    if (choice.kind == Kind::separate) {
      chain().transform(*tile().task).on_cuda(chunk_, batch, transform_scratch_);
      if (is_unchecked() && !chain().keeps_nan()) spread_nan(batch, parts(), chunk_.stream);
    } else if (choice.kind == Kind::summed) {
      sum_and_resize(batch, choice.measures, rule);
    } else if (choice.kind == Kind::mapped_afterwards) {
      measure_in({}, batch, rule);
      map_on_cuda(fusion.map, chunk_, from_level(0));
    } else if (choice.measures) {
      measure_in({fusion.map}, batch, rule);
    } else {
      run_fused({fusion.map}, batch);
    }
    return choice.next_level;
  }

  void copy_values_to(std::span<float> on_host) override {
    download_now(values(0), on_host, chunk_.stream);
  }

  void copy_values_from(std::span<const float> on_host) override {
    upload_now(on_host, values(0), chunk_.stream);
  }

  std::vector<Extremes> extremes(std::size_t level) override {
    find_extremes(from_level(level), keys_, extremes_, {}, chunk_.stream);
    std::vector<Extremes> all(tiles_.size());
    download_now(extremes_, std::span(all), chunk_.stream);
    return all;
  }

  void set_extremes(std::span<const Extremes> of_planes) override {
    upload_by_launch(std::as_bytes(of_planes), extremes_, chunk_.stream);
  }

  void measure(std::size_t level, const PeakRule& rule) override {
    if (level == 0 && may_vanish(rule) && !rule.for_float16 && !chain().needs_extremes(0) &&
        chain().decibels(0) == nullptr) {
      return note_underflow(transform_work(), parts(), notes(0, rule), chunk_.stream);
    }
    find_extremes(from_level(level), keys_, extremes_, notes(level, rule), chunk_.stream);
    if (level > 0 || !may_vanish(rule)) return;
    note_vanished(transform_work(), parts(), extremes_, notes(0, {}), chunk_.stream);
  }

  void step(std::size_t level) override {
    chain().built().steps[level]->on_cuda(chunk_, from_level(level));
  }

  void convert() override {
    convert_values(from_level(chain().last()), chain().planes(), chain().built().meaning.span, out_,
                   is_unchecked() ? notes(0, {}) : Notes(), chunk_.stream);
  }

  [[nodiscard]] std::size_t parts() const { return parts_of(chain().signals()); }
  [[nodiscard]] bool is_unchecked() const { return tile().size == SampleSize::unknown; }

  /// Whether a plane of zeros may hide samples that nobody has seen.
  [[nodiscard]] bool may_vanish(const PeakRule& rule) const {
    return is_unchecked() && chain().symmetry().degree > 1 && rule.least > 0;
  }

  Notes notes(std::size_t level, const PeakRule& rule) {
    if (of_lane_ == nullptr && statistics_ != nullptr)
      of_lane_ = &statistics_->of_lane(chunk_.lane, [&] { return spare_statistics(chunk_); });
    return {of_lane_, level, rule, batch_.planes};
  }

  void run_fused(const Epilogue& epilogue, const Batch<TransformWork>& batch) const {
    chain().fusing(batch_.longest)->on_cuda_with(epilogue, chunk_, batch, transform_scratch_);
  }

  /// Runs the transform, which finds the greatest value of each plane on its way.
  void measure_in(Epilogue epilogue, const Batch<TransformWork>& batch, const PeakRule& rule) {
    epilogue.keys = keys_;
    clear_keys(keys_, batch.count(), chunk_.stream);
    run_fused(epilogue, batch);
    read_extremes(keys_, batch.count(), extremes_, notes(0, rule), chunk_.stream);
    if (may_vanish(rule)) note_vanished(batch, parts(), extremes_, notes(0, {}), chunk_.stream);
  }

  /// The range of decibels depends on the plane's peak. So the decibels are first summed without
  /// the range, and then again where it turns out to matter.
  void sum_and_resize(const Batch<TransformWork>& batch, bool measures, const PeakRule& rule) {
    const Fusion& fusion = chain().fusion();
    Epilogue epilogue{.map = fusion.map, .resized_columns = fusion.resized_columns};
    if (measures) measure_in(epilogue, batch, rule);
    if (fusion.needs_peak) epilogue.extremes = extremes_;
    if (!measures || (fusion.needs_peak && std::isfinite(fusion.map.decibels.range)))
      run_fused(epilogue, batch);
    resize_sums_on_cuda(fusion.map, epilogue.extremes, chunk_, from_level(fusion.steps));
  }

  /// `work_of` is called for the tiles in their order.
  template <class Work, class WorkOf>
  Batch<Work> list(std::vector<Work>& on_host, std::size_t in_stride, const WorkOf& work_of) {
    if (batch_.is_alike) return {batch_.count, work_of(tile()), in_stride};
    on_host.clear();
    for (const ReadyTile& each : tiles_) on_host.push_back(work_of(each));
    return table_.upload<Work>(on_host);
  }

  Batch<TransformWork> transform_work() {
    const float* rounded = rounded_;
    float* out = values(0);
    return list(transforms_, batch_.stride, [&](const ReadyTile& each) {
      const TileTask& task = *each.task;
      const TransformWork work{
          {task.length, task.samples,
           chain().rounds() ? rounded : reinterpret_cast<const float*>(each.samples.data)},
          {task.tiles[0], out}};
      if (chain().rounds()) rounded += chain().floats(task);
      out += work.out.size();
      return work;
    });
  }

  /// The tiles of this level, with those of the next as `out` if there is one.
  const Batch<StepWork>& from_level(std::size_t level) {
    if (listed_ && listed_->level == level && listed_->uploads == table_.uploads())
      return listed_->batch;
    const std::size_t next = std::min(level + 1, tile().task->tiles.size() - 1);
    const float* in = values(level);
    float* out = values(next);
    const Extremes* of_plane = chain().needs_extremes(level) ? extremes_ : nullptr;
    const Batch<StepWork> batch =
        list(steps_, tile().task->tiles[level].size(), [&](const ReadyTile& each) {
          const StepWork work{
              {each.task->tiles[level], in}, {each.task->tiles[next], out}, of_plane};
          in += work.in.size();
          out += work.out.size();
          if (of_plane != nullptr) ++of_plane;
          return work;
        });
    return listed_.emplace(ListedLevel{level, table_.uploads(), batch}).batch;
  }

  struct ListedLevel {
    std::size_t level;
    std::size_t uploads;
    Batch<StepWork> batch;
  };

  const CudaChunk& chunk_;
  WorkTable table_;
  CudaSignalExecutor signals_;
  ExtremeKeys* keys_;
  Extremes* extremes_;
  LaneStatistics* of_lane_ = nullptr;
  std::size_t batches_ = 0;

  std::vector<TransformWork> transforms_;
  std::vector<StepWork> steps_;
  std::optional<ListedLevel> listed_;
};

}  // namespace

void run_stage(const CudaChunk& chunk, const StageWork& work) {
  const std::size_t bytes = work.plan.scratch().bytes(Backend::cuda);
  CudaTileExecutor(chunk, work, {chunk.scratch<std::byte>(bytes), bytes}).make(chunk, work);
}

}  // namespace planeflow::detail
