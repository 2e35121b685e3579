#include "run/stage.hpp"

#include <algorithm>

#include <planeflow/scratch.hpp>

namespace planeflow::detail {
namespace {

/// The lists of a uniform job's tiles. The first is short, so that a GPU starts early.
constexpr std::size_t first_ready_tiles = 2048;
constexpr std::size_t most_ready_tiles = 32768;

}  // namespace

TileExecutor::TileExecutor(Span<std::byte>& scratch, const ScratchSizes& sizes,
                           JobStatistics* statistics, std::byte* out)
    : sizes_(&sizes),
      statistics_(statistics),
      out_(out),
      transform_scratch_(carve<std::byte>(scratch, sizes.transform_bytes), sizes.transform_bytes),
      rounded_(carve<float>(scratch, sizes.floats.samples)),
      buffers_{carve<float>(scratch, sizes.floats.buffers[0]),
               carve<float>(scratch, sizes.floats.buffers[1])},
      span_buffers_(scratch, sizes.spans) {}

float* TileExecutor::values(std::size_t level) const {
  const std::size_t place = chain().place(tile().task->purpose, level);
  return place == TypedChain::in_output ? reinterpret_cast<float*>(out_) : buffers_[place];
}

void TileExecutor::make(const Chunk& chunk, const StageWork& work) {
  const JobPlan& plan = work.plan;
  const BuiltChain& built = plan.chain().built();
  checks_samples_ = work.statistics != nullptr && plan.index().computes() && !built.standardize &&
                    !built.gives_signals;
  for (std::size_t first = work.items.first; first < work.items.end() && !chunk.cancelled();) {
    const std::size_t left = work.items.end() - first;
    if (!plan.is_uniform()) {
      const std::size_t count =
          signals().backend() == Backend::host
              ? 1
              : next_span_batch(std::span(plan.items()).subspan(first, left), sizes_->spans);
      make_spans(chunk, work, {first, count});
      first += count;
      continue;
    }
    const bool is_even =
        work.are_even && signals().backend() == Backend::cuda && !plan.chain().rounds();
    first += is_even ? make_even(chunk, work, first) : make_uniform(chunk, work, first);
  }
}

std::size_t TileExecutor::make_even(const Chunk& chunk, const StageWork& work, std::size_t first) {
  const std::size_t done = first - work.items.first;
  const TileTask& task = work.plan.whole_task(work.plan.plan().lengths().longest());
  ReadyTile all{
      &task, first, {work.samples(done), SampleWindow::all(task.length)}, &work.plan.chain()};
  if (work.classify) work.classify(all, nullptr);
  all.copies = work.items.count - done;
  if (all.copies > 1)
    all.stride =
        static_cast<std::size_t>(work.samples(done + 1) - all.samples.data) / sizeof(float);
  make(chunk, {&all, 1});
  return batch_.count;
}

std::size_t TileExecutor::make_uniform(const Chunk& chunk, const StageWork& work,
                                       std::size_t first) {
  // The lane keeps the list, since its fresh pages would cost as much as filling it. It is taken
  // out meanwhile, for a link that runs a chain of its own.
  auto& kept = chunk.state<std::vector<ReadyTile>>("", [] { return std::vector<ReadyTile>(); });
  std::vector<ReadyTile> ready = std::move(kept);
  const std::size_t done = first - work.items.first;
  if (done == 0) ready.clear();
  const TileTask& task = work.plan.whole_task(work.plan.plan().lengths().longest());
  const std::size_t most = std::clamp(4 * ready.size(), first_ready_tiles, most_ready_tiles);
  ready.resize(std::min(work.items.count - done, most),
               {&task, 0, {nullptr, SampleWindow::all(task.length)}});
  for (ReadyTile& each : ready) {
    each.samples.data = work.samples(first - work.items.first);
    each.plane = first++;
    each.chain = &work.plan.chain();
    if (work.classify) work.classify(each, nullptr);
  }
  make(chunk, ready);
  kept = std::move(ready);
  return kept.size();
}

void TileExecutor::make_spans(const Chunk& chunk, const StageWork& work, Interval positions) {
  const JobPlan& plan = work.plan;
  const auto items = std::span(plan.items()).subspan(positions.first, positions.count);
  spans_.clear();
  for (std::size_t index = positions.first - work.items.first; const JobItem& item : items) {
    spans_.push_back(
        {&item.span, work.samples(work.has_whole_signals ? item.span.channels.first : index++)});
  }
  prepare_spans(signals(), spans_, plan.stored_type(), span_buffers_, statistics_, out_);

  const std::size_t sample_bytes = plan.chain().signals().bytes;
  ready_.clear();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const SignalSpan& span = items[i].span;
    if (span.only_measures) continue;
    if (span.writes_output) {
      out_ += span.stages.back().tiles.back().size() * sizeof(float);
      continue;
    }
    const Interval held = span.prepared();
    for (const auto& [task, planes, read] : plan.tiles_of(items[i])) {
      const std::size_t skipped = read.window.count > 0 ? read.first - held.first : 0;
      for (std::size_t row = planes.rows.first; row < planes.rows.end(); ++row) {
        const std::byte* samples = spans_[i].samples + (row * held.count + skipped) * sample_bytes;
        ready_.push_back({task, planes.of(row), {samples, read.window}, &plan.chain()});
        if (work.classify) work.classify(ready_.back(), &items[i]);
      }
    }
  }
  make(chunk, ready_);
}

void TileExecutor::make(const Chunk& chunk, std::span<const ReadyTile> tiles) {
  for (; !tiles.empty() && !chunk.cancelled(); tiles = tiles.subspan(tiles_.size())) {
    begin_batch(tiles);
    tiles_ = tiles.first(std::min(batch_.count, tiles.size()));
    make_batch();
    for (const ReadyTile& each : tiles_) {
      if (each.task->purpose == Purpose::output)
        out_ +=
            batch_.count / tiles_.size() * each.task->tiles.back().size() * chain().planes().bytes;
    }
  }
}

void TileExecutor::make_batch() {
  const TileTask& task = *tile().task;
  if (chain().rounds()) load_samples();
  if (task.purpose == Purpose::moments) return;
  if (task.purpose == Purpose::part) return add_parts();
  if (task.is_made_from_parts()) load_sums();
  for (std::size_t level = task.is_made_from_parts() ? 0 : transform(); level < task.tiles.size();
       ++level) {
    const bool last = level + 1 == task.tiles.size();
    if (last && task.purpose == Purpose::extremes) {
      for (std::size_t i = 0; const Extremes& part : extremes(level))
        statistics_->add(tiles_[i++].plane, level, chain(), part);
      return;
    }
    measure_level(level);
    if (!last) step(level);
  }
  if (chain().planes() != dtype_of<float>) convert();
}

void TileExecutor::load_samples() {
  const TileTask& task = *tile().task;
  loads_.clear();
  for (float* to = rounded_; const ReadyTile& each : tiles_) {
    loads_.push_back({each.samples, {to, chain().floats(*each.task)}});
    if (task.purpose != Purpose::moments) to += loads_.back().out.count;
  }
  if (task.purpose == Purpose::moments) {
    for (std::size_t i = 0; const Moments& part : signals().moments(chain().signals(), loads_))
      statistics_->add(tiles_[i++].plane, part);
    return;
  }
  std::vector<Moments> of_signals;
  if (chain().built().standardize && task.samples.count < task.length) {
    for (const ReadyTile& each : tiles_) of_signals.push_back(statistics_->moments(each.plane));
  }
  check_loads(loads_);
  signals().load(chain().signals(), loads_, chain().rounding(), of_signals);
}

void TileExecutor::add_parts() {
  transform();
  const std::size_t size = tile().task->tiles[0].size();
  std::vector<float> all(tiles_.size() * size);
  copy_values_to(all);
  for (std::size_t i = 0; const ReadyTile& each : tiles_)
    statistics_->add_part(each.plane, *each.task, chain(),
                          std::span(all).subspan(i++ * size, size));
}

void TileExecutor::load_sums() {
  const std::size_t size = tile().task->tiles[0].size();
  std::vector<float> all(tiles_.size() * size);
  for (std::size_t i = 0; const ReadyTile& each : tiles_)
    statistics_->take_sums(each.plane, *each.task, chain(), &all[i++ * size]);
  copy_values_from(all);
}

/// What has to be known of a level's values, for the step after it or to refuse the signal.
void TileExecutor::measure_level(std::size_t level) {
  const TileTask& task = *tile().task;
  const bool judges = statistics_ != nullptr && task.purpose == Purpose::output;
  const PeakRule rule = judges ? chain().peak_rule(level, tile().size) : PeakRule();
  const bool is_noted = judges && chain().has_assumed_floor(level);
  if (task.whole) {
    if (chain().needs_extremes(level) || rule.applies() || is_noted) measure(level, rule);
    return;
  }
  if (chain().needs_extremes(level)) {
    std::vector<Extremes> of_planes;
    for (const ReadyTile& each : tiles_) {
      of_planes.push_back(statistics_->extremes(each.plane, level, chain()));
      refuse_signal(each.plane, rule.fault(peak_of(of_planes.back())));
    }
    return set_extremes(of_planes);
  }
  const auto may_underflow = [&](const ReadyTile& each) {
    return statistics_->may_underflow(each.plane, level);
  };
  if (rule.least > 0 && std::ranges::any_of(tiles_, may_underflow)) {
    for (std::size_t i = 0; const Extremes& part : extremes(level))
      statistics_->add_peak(tiles_[i++].plane, level, task.outputs, rule, peak_of(part));
  }
  if (rule.for_float16 || is_noted) measure(level, {.for_float16 = rule.for_float16});
}

}  // namespace planeflow::detail
