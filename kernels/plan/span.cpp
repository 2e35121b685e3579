#include "plan/span.hpp"

#include <algorithm>

#include <planeflow/scratch.hpp>

#include "plan/typed_chain.hpp"

namespace planeflow::detail {

void SpanFootprint::add(const SpanFootprint& other) {
  for (const std::size_t i : {0U, 1U}) buffers[i] += other.buffers[i];
  step_bytes += other.step_bytes;
}

void SpanFootprint::raise_to(const SpanFootprint& other) {
  for (const std::size_t i : {0U, 1U}) buffers[i] = std::max(buffers[i], other.buffers[i]);
  step_bytes = std::max(step_bytes, other.step_bytes);
}

Rounding SignalSpan::rounding(std::size_t stage, DType stored_type) const {
  const Centering wanted = program->segments[stage].centering;
  // A filter removes the offset of float32 by itself.
  const bool is_needless =
      wanted == Centering::first_sample && number_type(stored_type) != dtype_of<double>;
  return {.centering = is_needless ? Centering::none : wanted,
          .pads_last = wanted == Centering::mean};
}

bool SignalSpan::skips_first_load(DType stored_type) const {
  const SpanStage& first = stages[0];
  if (first.tiles.size() < 2 || number_type(stored_type) != dtype_of<float> ||
      rounding(0, stored_type).centering != Centering::none) {
    return false;
  }
  const bool has_no_gaps = channels.count == 1 || first.read.samples() == stored;
  return has_no_gaps && first.read.window.count == first.tiles[0].columns.count;
}

SpanFootprint SignalSpan::footprint(Backend backend, DType stored_type) const {
  SpanFootprint footprint;
  std::size_t turn = 0;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const std::vector<Tile>& tiles = stages[stage].tiles;
    for (std::size_t i = 0; i < tiles.size(); ++i, turn ^= 1U) {
      const bool is_first = stage == 0 && i == 0;
      const bool is_last = stage + 1 == stages.size() && i + 1 == tiles.size();
      if (!(is_first && skips_first_load(stored_type)) && !(is_last && writes_output))
        footprint.buffers[turn] = std::max(footprint.buffers[turn], tiles[i].size());
      if (i == 0 || tiles[i].size() == 0) continue;
      const SignalStep& step = *program->segments[stage].steps[i - 1];
      footprint.step_bytes =
          std::max(footprint.step_bytes,
                   carved_bytes<std::byte>(step.scratch_bytes(backend, tiles[i - 1], tiles[i])));
    }
  }
  return footprint;
}

double SignalSpan::cost() const {
  double sum = 0;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    sum += 4 * static_cast<double>(stages[stage].read.window.count * channels.count);
    for (std::size_t i = 1; i < stages[stage].tiles.size(); ++i) {
      sum += program->segments[stage].steps[i - 1]->traits().cost *
             static_cast<double>(
                 std::max(stages[stage].tiles[i - 1].size(), stages[stage].tiles[i].size()));
    }
  }
  return sum;
}

SignalSpan SpanTracer::trace(Interval prepared, bool has_whole_planes) const {
  SignalSpan span{layout_->program, channels_};
  span.stages.resize(views_.size() - 1);
  trace_stages(span, span.stages.size(), prepared, has_whole_planes);
  return span;
}

std::vector<SignalSpan> SpanTracer::mean_spans(std::size_t stage, std::size_t key,
                                               std::size_t values) const {
  const View& view = views_[stage];
  const std::size_t step = std::max<std::size_t>(values / channels_.count, 256);
  std::vector<SignalSpan> spans;
  for (std::size_t first = 0; first < view.own.count; first += step) {
    SignalSpan& span = spans.emplace_back(SignalSpan{layout_->program, channels_});
    span.only_measures = true;
    span.stages.resize(stage + 1);
    span.stages[stage] = {view.read({first, std::min(step, view.own.count - first)}), {}, key};
    trace_stages(span, stage, span.stages[stage].read.samples(), false);
  }
  return spans;
}

void SpanTracer::trace_stages(SignalSpan& span, std::size_t end, Interval wanted,
                              bool has_whole_planes) const {
  for (std::size_t stage = end; stage-- > 0;) {
    SpanStage& own = span.stages[stage];
    const View& view = views_[stage];
    own.tiles = tiles_for(stage, wanted);
    const Interval loaded = own.tiles[0].columns;
    bool measures_all = false;
    if (layout_->program->segments[stage].centering == Centering::mean && loaded.count > 0) {
      // Away from the ends any constant serves, if all samples of a plane lose the same one.
      const bool is_inside = has_whole_planes && loaded.first > 0 && loaded.end() < view.own.count;
      const bool is_held = loaded.first == 0 && loaded.end() >= view.own.count;
      measures_all =
          !is_inside && (is_held || view.own.count * channels_.count <= options_.most_for_a_mean);
      if (!is_inside && !measures_all) own.moments = options_.find_mean(stage);
    }
    own.read = view.read(loaded, measures_all);
    wanted = own.read.samples();
  }
  span.stored = wanted;
}

std::vector<Tile> SpanTracer::tiles_for(std::size_t stage, Interval wanted) const {
  const auto& steps = layout_->program->segments[stage].steps;
  const bool is_complex = layout_->program->chain->is_complex;
  std::vector<Tile> tiles{
      Tile::whole({channels_.count, views_[stage].length, is_complex ? 2U : 1U})};
  for (const auto& step : steps) tiles.push_back(Tile::whole(step->shape(tiles.back().plane)));
  tiles.back().columns = wanted;
  for (std::size_t i = steps.size(); i-- > 0;) {
    // A window may lie wholly in padding, and then needs no samples.
    tiles[i].columns =
        wanted.count > 0 ? steps[i]->needs(tiles[i].plane, tiles[i + 1]).columns : Interval{};
    require_inside(tiles[i].columns, tiles[i].plane.columns, "samples");
  }
  return tiles;
}

}  // namespace planeflow::detail
