#include "plan/batching.hpp"

#include <algorithm>

namespace planeflow::detail {
namespace {

std::size_t most_that_fit(const TileFootprint& each, const TileFootprint& room) {
  const auto within = [](std::size_t own, std::size_t all) {
    return own > 0 ? all / own : SIZE_MAX;
  };
  return std::min(within(each.buffers[0], room.buffers[0]),
                  within(each.buffers[1], room.buffers[1]));
}

}  // namespace

std::size_t next_span_batch(std::span<const JobItem> items, const SpanFootprint& room) {
  const SignalSpan& first = items[0].span;
  const auto has_known_means = [](const SignalSpan& span) {
    return std::ranges::any_of(span.stages,
                               [](const SpanStage& each) { return each.moments.has_value(); });
  };
  if (has_known_means(first)) return 1;
  SpanFootprint all = items[0].footprint;
  std::size_t count = 1;
  for (; count < items.size(); ++count) {
    const SignalSpan& next = items[count].span;
    all.add(items[count].footprint);
    const bool has_same_steps = next.program == first.program || !first.program->computes();
    if (!has_same_steps || next.writes_output != first.writes_output || has_known_means(next) ||
        !all.fits(room)) {
      break;
    }
  }
  return count;
}

// A launch treats all tiles as if they were the longest, so unequal lengths go together only while
// that wastes little.
TileBatch next_tile_batch(std::span<const ReadyTile> tiles, const ScratchSizes& room) {
  const ReadyTile& first = tiles[0];
  const TypedChain& chain = *first.chain;
  const TileTask* task = first.task;
  TileFootprint each = chain.footprint(*task);
  TileFootprint all = each;
  TileBatch batch{.longest = task->length, .stride = chain.floats(*task), .planes = {first.plane}};
  if (first.copies > 1) {
    batch.count = std::min({first.copies, room.tiles, most_that_fit(each, room.floats)});
    batch.stride = first.stride;
    return batch;
  }
  std::size_t total = task->length;
  for (; batch.count < std::min(room.tiles, tiles.size()); ++batch.count) {
    const ReadyTile& next = tiles[batch.count];
    if (next.task != task) each = chain.footprint(*(task = next.task));
    all.add(each);
    total += task->length;
    const std::size_t longest = std::max(batch.longest, task->length);
    const bool is_wasteful = longest * (batch.count + 1) > 3 * total;
    PlaneNumbers planes = batch.planes;
    if (planes.run == SIZE_MAX && next.plane > planes[batch.count])
      planes = {first.plane, batch.count, next.plane - first.plane};
    if (is_wasteful || !all.fits(room.floats) || next.plane != planes[batch.count] ||
        task->summed != first.task->summed || next.size != first.size) {
      break;
    }
    const std::ptrdiff_t distance = next.samples.data - tiles[batch.count - 1].samples.data;
    const std::size_t stride =
        chain.rounds() ? batch.stride : static_cast<std::size_t>(distance) / sizeof(float);
    const bool is_alike = batch.is_alike && task == first.task &&
                          (chain.rounds() || distance >= 0) &&
                          (batch.count == 1 || stride == batch.stride);
    if (!is_alike && !(task->whole && first.task->whole)) break;
    batch = {batch.count, longest, is_alike, stride, planes};
  }
  return batch;
}

FusionChoice choose_fusion(const TypedChain& chain, const TileTask& task, std::size_t longest,
                           const PeakRule& rule, bool is_checked) {
  using Kind = FusionChoice::Kind;
  const Fusion& fusion = chain.fusion();
  const bool measures =
      fusion.needs_peak || rule.applies() || (is_checked && chain.has_assumed_floor(0));
  if (task.summed) return {Kind::summed, measures, fusion.steps + 1};
  const bool is_wanted = fusion.steps > 0 && task.purpose == Purpose::output &&
                         (task.whole || (!fusion.needs_peak && !rule.applies()));
  if (!is_wanted || chain.fusing(longest) == nullptr) return {};
  return {fusion.needs_peak ? Kind::mapped_afterwards : Kind::mapped, measures, fusion.steps};
}

}  // namespace planeflow::detail
