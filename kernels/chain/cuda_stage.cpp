// The stage on a GPU, which gathers as many tiles as fit its scratch into each launch.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <planeflow/scratch.hpp>

#include "chain/cuda_values.hpp"
#include "chain/stage.hpp"
#include "common/cuda_check.hpp"

namespace planeflow::detail {
namespace {

static_assert(sizeof(StepWork) >= std::max(sizeof(TransformWork), sizeof(LoadWork)));
static_assert(sizeof(StepWork) + sizeof(Moments) + sizeof(ExtremeKeys) + sizeof(Extremes) <=
              ScratchSizes::bytes_per_tile);

/// The lane keeps these, so that a repeated job pins no memory.
std::shared_ptr<LaneFindings> spare_findings(const CudaChunk& chunk) {
  using Spares = std::vector<std::shared_ptr<LaneFindings>>;
  auto& spares = chunk.state<Spares>("findings", [] { return Spares(); });
  for (const auto& spare : spares) {
    if (spare.use_count() == 1) return spare;
  }
  void* pinned = nullptr;
  check_cuda(cudaMallocHost(&pinned, sizeof(LaneFindings)), "cudaMallocHost");
  return spares.emplace_back(static_cast<LaneFindings*>(pinned),
                             [](LaneFindings* unused) { ignore_cuda(cudaFreeHost(unused)); });
}

class CudaLane {
 public:
  CudaLane(const CudaChunk& chunk, const StageWork& work, Span<std::byte> scratch)
      : chunk_(chunk),
        work_(work),
        buffers_(scratch, work.sizes),
        table_(carve<StepWork>(scratch, work.sizes.tiles)),
        moments_(carve<Moments>(scratch, work.sizes.tiles)),
        keys_(carve<ExtremeKeys>(scratch, work.sizes.tiles)),
        extremes_(carve<Extremes>(scratch, work.sizes.tiles)),
        out_(work.out) {}

  /// Makes a batch of the pieces from `first` on, and returns how many it had.
  std::size_t make(std::size_t first) {
    gather(first);
    follow_route(*this, work_, pieces_[0]);
    for (const TilePiece& piece : pieces_) {
      if (piece.route->purpose != Purpose::output) continue;
      out_ += piece.route->tiles.back().size() * router().planes().bytes;
    }
    return pieces_.size();
  }

  Moments moments() {
    find_moments(router().signals(), loads(), moments_, chunk_.stream);
    return download(moments_);
  }

  void round_samples(const std::optional<Moments>& of_signal) {
    const Batch<LoadWork> batch = loads();
    const Rounding& rounding = router().rounding();
    const TileRoute& route = *pieces_[0].route;
    const bool may_drown = is_unchecked() && router().signals() == dtype_of<double> &&
                           !rounding.needs_moments() && route.samples.count == route.length;
    if (of_signal) {
      upload_by_launch(std::as_bytes(std::span(&*of_signal, 1)), moments_, chunk_.stream);
    } else if (rounding.needs_moments() || may_drown) {
      find_moments(router().signals(), batch, moments_, chunk_.stream);
    }
    if (may_drown) note_drowned(moments_, batch.count(), notes(0, {}), chunk_.stream);
    detail::round_samples(router().signals(), batch, rounding, moments_, chunk_.stream);
  }

  /// Returns the first level that has still to be measured and passed on.
  std::size_t transform() {
    const TileRoute& route = *pieces_[0].route;
    const Fusion& fusion = router().fusion();
    const Batch<TransformWork> batch = transform_work();
    const PeakRule rule =
        work_.findings != nullptr ? router().peak_rule(0, pieces_[0].size) : PeakRule();
    const bool measures = fusion.needs_peak || rule.applies() ||
                          (work_.findings != nullptr && router().has_assumed_floor(0));
    if (route.summed) return sum_and_resize(batch, measures, rule);
    // A plain plane of powers is fused only to find its peak without a further pass.
    const bool only_measures = router().last() == 0 && router().planes() == dtype_of<float> &&
                               router().symmetry().degree == 2 && measures;
    const bool wanted = (fusion.steps > 0 || only_measures) && route.purpose == Purpose::output &&
                        (route.whole || (!fusion.needs_peak && !rule.applies()));
    const FusingTransform* fusing = wanted ? router().fusing(longest_) : nullptr;
    if (fusing == nullptr) {
      router().chain().transform->on_cuda(chunk_, batch, buffers_.transform);
      if (is_unchecked() && !router().keeps_nan()) {
        spread_nan(batch, parts_of(router().signals()), chunk_.stream);
      }
      return 0;
    }
    if (fusion.needs_peak) {
      measure_in(*fusing, {}, batch, rule);
      map_on_cuda(fusion.map, chunk_, from_level(0));
    } else if (measures) {
      measure_in(*fusing, {fusion.map}, batch, rule);
    } else {
      fusing->on_cuda_with({fusion.map}, chunk_, batch, buffers_.transform);
    }
    if (only_measures) return 1;
    return fusion.steps;
  }

  Extremes extremes(std::size_t level) {
    find_extremes(from_level(level), keys_, extremes_, {}, chunk_.stream);
    return download(extremes_);
  }

  void set_extremes(Extremes extremes) {
    upload_by_launch(std::as_bytes(std::span(&extremes, 1)), extremes_, chunk_.stream);
  }

  void measure(std::size_t level, const PeakRule& rule) {
    find_extremes(from_level(level), keys_, extremes_, notes(level, rule), chunk_.stream);
    if (level > 0 || !may_vanish(rule)) return;
    // The table on the device is about to list the samples instead.
    listed_level_.reset();
    note_vanished(transform_work(), parts_of(router().signals()), extremes_, notes(0, {}),
                  chunk_.stream);
  }

  void step(std::size_t level) {
    router().chain().steps[level]->on_cuda(chunk_, from_level(level));
  }

  void convert() {
    convert_values(from_level(router().last()), router().planes(), router().chain().meaning.span,
                   out_, is_unchecked() ? notes(0, {}) : Notes(), chunk_.stream);
  }

 private:
  [[nodiscard]] const Router& router() const { return *pieces_[0].router; }
  [[nodiscard]] bool is_unchecked() const { return pieces_[0].size == SampleSize::unknown; }

  /// Whether a plane of zeros may hide samples that nobody has seen.
  [[nodiscard]] bool may_vanish(const PeakRule& rule) const {
    return is_unchecked() && router().symmetry().degree > 1 && rule.least > 0;
  }

  Batch<TransformWork> transform_work() {
    const float* rounded = buffers_.samples;
    float* values = values_of(0);
    const std::size_t stride =
        router().rounds() ? router().floats(*pieces_[0].route) : stride_ / sizeof(float);
    return list(transforms_, stride, [&](const TilePiece& piece) {
      const TileRoute& route = *piece.route;
      const TransformWork work{
          {route.length, route.samples,
           router().rounds() ? rounded : reinterpret_cast<const float*>(piece.samples)},
          {route.tiles[0], values}};
      if (router().rounds()) rounded += router().floats(route);
      values += work.out.size();
      return work;
    });
  }

  Notes notes(std::size_t level, const PeakRule& rule) {
    if (found_ == nullptr && work_.findings != nullptr) {
      found_ = &work_.findings->of_lane(chunk_.lane, [&] { return spare_findings(chunk_); });
    }
    return {found_, level, rule, pieces_[0].signal};
  }

  /// Runs the transform, which finds the greatest value of each plane on its way.
  void measure_in(const FusingTransform& fusing, Epilogue epilogue,
                  const Batch<TransformWork>& batch, const PeakRule& rule) {
    epilogue.keys = keys_;
    clear_keys(keys_, batch.count(), chunk_.stream);
    fusing.on_cuda_with(epilogue, chunk_, batch, buffers_.transform);
    read_extremes(keys_, batch.count(), extremes_, notes(0, rule), chunk_.stream);
    if (!may_vanish(rule)) return;
    note_vanished(batch, parts_of(router().signals()), extremes_, notes(0, {}), chunk_.stream);
  }

  /// The range of decibels depends on the plane's peak. So they are first summed without it, and
  /// then again where it turns out to matter.
  std::size_t sum_and_resize(const Batch<TransformWork>& batch, bool measures,
                             const PeakRule& rule) {
    const Fusion& fusion = router().fusion();
    const FusingTransform& fusing = *router().fusing(longest_);
    Epilogue epilogue{.map = fusion.map, .resized_columns = fusion.resized_columns};
    if (measures) measure_in(fusing, epilogue, batch, rule);
    if (fusion.needs_peak) epilogue.extremes = extremes_;
    if (!measures || (fusion.needs_peak && std::isfinite(fusion.map.decibels.range))) {
      fusing.on_cuda_with(epilogue, chunk_, batch, buffers_.transform);
    }
    resize_sums_on_cuda(fusion.map, epilogue.extremes, chunk_, from_level(fusion.steps));
    return fusion.steps + 1;
  }

  /// A launch treats all tiles as if they were the longest, so unequal lengths go together only
  /// while that wastes little.
  void gather(std::size_t first) {
    pieces_.assign(1, work_.piece(first));
    listed_level_.reset();
    alike_ = true;
    stride_ = 0;
    const TileRoute* route = pieces_[0].route;
    TileFootprint each = router().footprint(*route);
    TileFootprint all = each;
    longest_ = route->length;
    std::size_t total = longest_;
    while (route->whole && pieces_.size() < std::min(work_.sizes.tiles, work_.count - first)) {
      const TilePiece next = work_.piece(first + pieces_.size());
      if (next.route != route) each = router().footprint(*(route = next.route));
      all.add(each);
      total += route->length;
      const std::size_t longest = std::max(longest_, route->length);
      const bool wasteful = longest * (pieces_.size() + 1) > 3 * total;
      if (!route->whole || wasteful || !all.fits(work_.sizes.floats)) break;
      if (route->summed != pieces_[0].route->summed || next.size != pieces_[0].size) break;
      longest_ = longest;
      const auto distance = static_cast<std::size_t>(next.samples - pieces_.back().samples);
      if (pieces_.size() == 1) stride_ = distance;
      alike_ = alike_ && route == pieces_[0].route && next.samples >= pieces_.back().samples &&
               distance == stride_;
      pieces_.push_back(next);
    }
  }

  [[nodiscard]] float* values_of(std::size_t level) const {
    return buffers_.values(router(), pieces_[0].route->purpose, level, out_);
  }

  /// `work_of` is called for the pieces in their order. The one table on the device serves each
  /// launch in turn.
  template <class Work, class WorkOf>
  Batch<Work> list(std::vector<Work>& on_host, std::size_t in_stride, const WorkOf& work_of) {
    if (alike_) return {pieces_.size(), work_of(pieces_[0]), in_stride};
    on_host.clear();
    for (const TilePiece& piece : pieces_) on_host.push_back(work_of(piece));
    upload_by_launch(std::as_bytes(std::span(on_host)), table_, chunk_.stream);
    return {pieces_.size(), on_host.data(), static_cast<const Work*>(table_)};
  }

  Batch<LoadWork> loads() {
    std::size_t done = 0;
    return list(loads_, stride_, [&](const TilePiece& piece) {
      const std::size_t count = router().floats(*piece.route);
      return LoadWork{{piece.samples},
                      {buffers_.samples + std::exchange(done, done + count), count}};
    });
  }

  /// The tiles of this level, with those of the next as `out` if there is one.
  const Batch<StepWork>& from_level(std::size_t level) {
    if (std::exchange(listed_level_, level) == level) return *listed_;
    const std::size_t next = std::min(level + 1, pieces_[0].route->tiles.size() - 1);
    const float* in = values_of(level);
    float* out = values_of(next);
    const Extremes* extremes = router().needs_extremes(level) ? extremes_ : nullptr;
    return listed_.emplace(
        list(steps_, pieces_[0].route->tiles[level].size(), [&](const TilePiece& piece) {
          const StepWork work{
              {piece.route->tiles[level], in}, {piece.route->tiles[next], out}, extremes};
          in += work.in.size();
          out += work.out.size();
          if (extremes != nullptr) ++extremes;
          return work;
        }));
  }

  template <class T>
  T download(const T* on_device) const {
    T value;
    download_now(on_device, std::span(&value, 1), chunk_.stream);
    return value;
  }

  const CudaChunk& chunk_;
  const StageWork& work_;
  StageBuffers buffers_;
  void* table_;
  Moments* moments_;
  ExtremeKeys* keys_;
  Extremes* extremes_;
  std::byte* out_;
  LaneFindings* found_ = nullptr;

  std::vector<TilePiece> pieces_;
  std::size_t longest_ = 0;
  /// Whether they have one route, and samples that lie `stride_` bytes apart.
  bool alike_ = true;
  std::size_t stride_ = 0;
  std::vector<LoadWork> loads_;
  std::vector<TransformWork> transforms_;
  std::vector<StepWork> steps_;
  std::optional<std::size_t> listed_level_;
  std::optional<Batch<StepWork>> listed_;
};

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

}  // namespace

void run_stage(const CudaChunk& chunk, const StageWork& work) {
  const std::size_t bytes = work.sizes.bytes(Backend::cuda);
  CudaLane lane(chunk, work, {chunk.scratch<std::byte>(bytes), bytes});
  constexpr std::size_t batches_per_mark = 32;
  for (std::size_t done = 0, batches = 1; done < work.count && !chunk.cancelled(); ++batches) {
    done += lane.make(done);
    if (batches % batches_per_mark == 0) wait_for_last_mark(chunk);
  }
}

}  // namespace planeflow::detail
