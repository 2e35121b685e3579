// The stage on the host, which takes one tile at a time through the whole chain.

#include <algorithm>
#include <atomic>

#include "run/stage.hpp"
#include "run/values_simd.hpp"

namespace planeflow::detail {
namespace {

Span<std::byte> host_scratch(const HostChunk& chunk, const ScratchSizes& sizes) {
  const std::size_t bytes = sizes.bytes(Backend::host);
  return {bytes > 0 ? chunk.scratch<std::byte>(bytes) : nullptr, bytes};
}

class HostTileExecutor final : public TileExecutor {
 public:
  HostTileExecutor(const HostChunk& chunk, Span<std::byte> scratch, const ScratchSizes& sizes,
                   JobStatistics* statistics, std::byte* out)
      : TileExecutor(scratch, sizes, statistics, out), chunk_(chunk) {}

 private:
  SignalExecutor& signals() override { return signals_; }
  void begin_batch(std::span<const ReadyTile> /*tiles*/) override {}

  std::size_t transform() override {
    const TileTask& task = *tile().task;
    const float* samples =
        chain().rounds() ? rounded_ : reinterpret_cast<const float*>(tile().samples.data);
    if (checks_samples_ && !(peak_of({samples, chain().floats(task)}) <= chain().largest_sample()))
      refuse_signal(tile().plane, Fault::too_large);
    chain().transform(task).on_host(chunk_, {{task.length, task.samples, samples}, view(0)},
                                    transform_scratch_);
    return 0;
  }

  void copy_values_to(std::span<float> on_host) override {
    std::copy_n(values(0), on_host.size(), on_host.begin());
  }
  void copy_values_from(std::span<const float> on_host) override {
    std::ranges::copy(on_host, values(0));
  }

  std::vector<Extremes> extremes(std::size_t level) override {
    return {extremes_of(view(level).values())};
  }
  void set_extremes(std::span<const Extremes> of_planes) override { extremes_ = of_planes[0]; }

  void measure(std::size_t level, const PeakRule& rule) override {
    extremes_ = extremes_of(view(level).values());
    const float peak = peak_of(extremes_);
    // A transform may leave its tile unfinished once the job is cancelled.
    if (!chunk_.cancelled()) refuse_signal(tile().plane, rule.fault(peak));
    if (statistics_ == nullptr) return;
    if (of_lane_ == nullptr) {
      of_lane_ =
          &statistics_->of_lane(chunk_.lane, [] { return std::make_shared<LaneStatistics>(); });
    }
    const std::atomic_ref known(of_lane_->peaks[level]);
    if (peak > known.load()) known.store(peak);
  }

  void step(std::size_t level) override {
    chain().built().steps[level]->on_host({{tile().task->tiles[level], values(level)},
                                           view(level + 1),
                                           chain().needs_extremes(level) ? &extremes_ : nullptr});
  }

  void convert() override {
    const Span<float> last = view(chain().last()).values();
    if (chain().planes() == dtype_of<Float16>) {
      store_halves(last, reinterpret_cast<std::uint16_t*>(out_));
    } else {
      store_bytes(last, ByteScale(chain().built().meaning.span.value_or(extremes_)),
                  reinterpret_cast<std::uint8_t*>(out_));
    }
  }

  [[nodiscard]] TileView<float> view(std::size_t level) const {
    return {tile().task->tiles[level], values(level)};
  }

  const HostChunk& chunk_;
  HostSignalExecutor signals_;
  Extremes extremes_;
  LaneStatistics* of_lane_ = nullptr;
};

}  // namespace

void run_stage(const HostChunk& chunk, const StageWork& work) {
  const ScratchSizes& sizes = work.plan.scratch();
  HostTileExecutor(chunk, host_scratch(chunk, sizes), sizes, work.statistics, work.out)
      .make(chunk, work);
}

void run_tiles(const HostChunk& chunk, const ScratchSizes& sizes, JobStatistics& statistics,
               std::span<const ReadyTile> tiles, std::byte* out) {
  HostTileExecutor(chunk, host_scratch(chunk, sizes), sizes, &statistics, out).make(chunk, tiles);
}

}  // namespace planeflow::detail
