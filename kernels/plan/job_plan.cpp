#include "plan/job_plan.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/scratch.hpp>

#include "common/refuse.hpp"
#include "plan/span_planner.hpp"

namespace planeflow::detail {
namespace {

/// Enough to fill a GPU with each launch.
constexpr std::size_t most_tiles_in_a_batch = 65536;
constexpr std::size_t most_floats_in_a_buffer = 128 * MiB;
constexpr std::size_t most_floats_in_a_span_buffer = 64 * MiB;

DType type_at_transform(const PlaneIndex& index, DType stored) {
  with_sample_type(stored, [](auto /*type*/) {});
  const bool is_complex = parts_of(stored) > 1;
  if (is_complex != index.chain().is_complex()) {
    refuse_parameter("the signals are of " + stored.name() +
                     ", and the plan is not; make it with chain.for_samples(dtype)");
  }
  if (!index.computes()) return stored;
  return is_complex ? dtype_of<std::complex<float>> : dtype_of<float>;
}

}  // namespace

std::size_t ScratchSizes::bytes(Backend backend) const {
  constexpr std::size_t arrays_for_tiles = 4;
  std::size_t sum =
      backend == Backend::cuda ? tiles * bytes_per_tile + arrays_for_tiles * buffer_alignment : 0;
  for (const std::size_t count :
       {floats.samples, floats.buffers[0], floats.buffers[1], spans.buffers[0], spans.buffers[1]}) {
    sum += carved_bytes<float>(count);
  }
  return sum + carved_bytes<std::byte>(transform_bytes) + carved_bytes<std::byte>(spans.step_bytes);
}

JobPlan::JobPlan(const Plan& plan, DType signals, DType planes)
    : plan_(plan),
      stored_type_(signals),
      chain_(plan.plane_chain(), type_at_transform(index(), signals), planes,
             index().needs_gather()) {
  const Lengths& lengths = plan.lengths();
  std::vector<std::size_t> sizes;
  for (std::size_t plane = 0; plane < plan.count() && (plane == 0 || lengths.ragged()); ++plane) {
    const auto [entry, is_new] = whole_.try_emplace(lengths[plane]);
    if (is_new) entry->second = chain_.whole(lengths[plane]);
    sizes.push_back(entry->second.tiles.back().size());
  }
  planes_ = sizes.size() == 1 ? Lengths(plan.count(), sizes[0]) : Lengths(sizes);
}

bool JobPlan::can_be_uniform() const {
  return plan_.count() == 0 || (index().is_direct() && !plan_.chosen_ && !plan_.lengths().ragged());
}

bool JobPlan::has_interleaved(const TilingContext& context) const {
  for (std::size_t signal = 1; context.are_interleaved && signal < plan_.count(); ++signal) {
    if (context.are_interleaved(signal - 1, signal)) return true;
  }
  return false;
}

void JobPlan::keep_whole(Backend backend, std::size_t allowance) {
  size_transform_scratch(backend, allowance);
  if (!can_be_uniform()) SpanPlanner(*this, {.backend = backend}, std::nullopt).run();
  size_buffers(backend, allowance, false);
}

void JobPlan::fit(TilingContext context, bool amplifies, JobOptions& options) {
  size_transform_scratch(context.backend, context.room / 2);
  // A transform that needs more than a lane's share gets it, and fewer lanes work.
  context.room -= std::min(scratch_.bytes(context.backend), context.room / 4 * 3);
  const Lengths& lengths = plan_.lengths();
  context.planes = plan_.count();
  for (std::size_t plane = 0; plane < plan_.count() && (plane == 0 || lengths.ragged()); ++plane) {
    context.bytes += chain_.bytes(whole_.at(lengths[plane])) *
                     static_cast<double>(lengths.ragged() ? 1 : plan_.count());
  }
  if (index().computes() && !plan_.chosen_)
    context.bytes += static_cast<double>(index().signals().total() * stored_type_.bytes);
  const TileLimits limits = tile_limits(context);
  const bool stays_uniform =
      can_be_uniform() && !has_interleaved(context) &&
      (whole_.empty() || cut_into_tiles(chain_, whole_.begin()->second, limits).empty());
  if (!stays_uniform) SpanPlanner(*this, context, limits).run();
  size_buffers(context.backend, context.room / 4, amplifies);
  if (context.backend == Backend::cuda) {
    options.scratch_bytes_per_chunk = scratch_.bytes(Backend::cuda);
  }
  place_breaks(limits.whole.cost, context.joins_tiles, options);
}

void JobPlan::size_transform_scratch(Backend backend, std::size_t allowance) {
  if (plan_.count() == 0) return;
  if (backend == Backend::cuda) {
    for (auto& [length, task] : whole_) chain_.sum_rows(task);
    const std::size_t affordable = allowance / 16 / ScratchSizes::bytes_per_tile;
    scratch_.tiles =
        std::clamp<std::size_t>(affordable, 1, std::min(plan_.count(), most_tiles_in_a_batch));
  }
  scratch_.transform_bytes =
      chain_.built().transform->scratch_bytes({backend, scratch_.tiles, plan_.lengths().longest(),
                                               backend == Backend::cuda ? allowance : 0});
}

// The largest tile and the largest span have to fit. A GPU also gets room for batches of them.
void JobPlan::size_buffers(Backend backend, std::size_t allowance, bool amplifies) {
  const auto footprint_of = [&](const TileTask& task) {
    TileFootprint footprint = chain_.footprint(task);
    if (amplifies) footprint.samples = chain_.floats(task);
    scratch_.floats.raise_to(footprint);
    return footprint;
  };
  TileFootprint whole_planes;
  TileFootprint batch;
  SpanFootprint spans;
  if (is_uniform() && !whole_.empty())
    whole_planes.add(footprint_of(whole_.begin()->second), scratch_.tiles);
  for (const JobItem& item : items_) {
    scratch_.spans.raise_to(item.footprint);
    spans.add(item.footprint);
    if (item.span.writes_output) continue;
    const TileTask* task = nullptr;
    TileFootprint each;
    for (const PlannedTiles& tile : tiles_of(item)) {
      if (std::exchange(task, tile.task) != tile.task) each = footprint_of(*task);
      if (task->whole) whole_planes.add(each, tile.planes.rows.count);
    }
    TileFootprint rows;
    rows.add(each, item.span.channels.count);
    batch.raise_to(rows);
  }
  if (backend != Backend::cuda) return;
  batch.raise_to(whole_planes);
  const std::size_t most = std::min(most_floats_in_a_buffer, allowance / 3 / sizeof(float));
  scratch_.floats.raise_to({std::min(batch.samples, most),
                            {std::min(batch.buffers[0], most), std::min(batch.buffers[1], most)}});
  const std::size_t share = std::min(most_floats_in_a_span_buffer, most);
  scratch_.spans.raise_to({{std::min(spans.buffers[0], share), std::min(spans.buffers[1], share)},
                           std::min(spans.step_bytes, share * sizeof(float))});
}

double JobPlan::cost() const {
  if (is_uniform() && !whole_.empty())
    return chain_.cost(whole_.begin()->second) * static_cast<double>(count());
  double sum = 0;
  for (const JobItem& item : items_) sum += item.cost;
  return sum;
}

// The engine sizes chunks by the bytes that they move, which say little about a chain that shrinks
// its planes, and nothing about a pass that writes none.
void JobPlan::place_breaks(double most_cost, bool joins_tiles, JobOptions& options) const {
  if (count() == 0) return;
  if (is_uniform()) {
    const double most = std::clamp(most_cost / chain_.cost(whole_.begin()->second), 1.0, 1e15);
    options.max_items =
        std::min(options.max_items.value_or(SIZE_MAX), static_cast<std::size_t>(most));
    return;
  }
  const auto shares_chunk = [&](const JobItem& item) {
    return item.tiles.count > 0 && (joins_tiles || tiles_[item.tiles.first].task->whole);
  };
  double cost = items_[0].cost;
  for (std::size_t i = 1; i < items_.size(); ++i) {
    const JobItem& before = items_[i - 1];
    const JobItem& item = items_[i];
    if (before.pass != 0 && before.pass != item.pass) {
      options.barriers.push_back(i);
    } else if (!shares_chunk(before) || !shares_chunk(item) || cost + item.cost > most_cost) {
      options.breaks.push_back(i);
    } else {
      cost += item.cost;
      continue;
    }
    cost = item.cost;
  }
}

}  // namespace planeflow::detail
