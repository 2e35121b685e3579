#include "chain/job_plan.hpp"

#include <algorithm>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// Enough to fill a GPU with each launch.
constexpr std::size_t most_tiles_in_a_batch = 65536;
constexpr std::size_t most_floats_in_a_buffer = 128 * MiB;

}  // namespace

JobPlan::JobPlan(const Router& router, Lengths signals)
    : router_(&router), signals_(std::move(signals)) {
  const std::size_t count = signals_.count();
  std::vector<std::size_t> sizes;
  for (std::size_t signal = 0; signal < count && (signal == 0 || signals_.ragged()); ++signal) {
    const auto [entry, is_new] = of_length_.try_emplace(signals_[signal]);
    try {
      if (is_new) entry->second.whole = router.whole(signals_[signal]);
    } catch (const Error& error) {
      throw SignalError(error.kind(), signal, error.what());
    }
    entry->second.signals += signals_.ragged() ? 1 : count;
    sizes.push_back(entry->second.whole.tiles.back().size());
  }
  planes_ = signals_.ragged() || count == 0 ? Lengths(sizes) : Lengths(count, sizes[0]);
}

void JobPlan::keep_whole(Backend backend, std::size_t allowance) {
  sum_rows(backend);
  size_transform_scratch(backend, allowance);
  size_buffers(backend, allowance);
  list_items();
}

void JobPlan::fit(TilingContext context, bool amplifies, JobOptions& options) {
  sum_rows(context.backend);
  size_transform_scratch(context.backend, context.room / 2);
  // A transform that needs more than a lane's share gets it, and fewer lanes work.
  context.room -= std::min(scratch_.bytes(context.backend), context.room / 4 * 3);
  context.planes = signals_.count();
  for (const auto& [length, each] : of_length_) {
    context.bytes += static_cast<double>(each.signals) * router_->bytes(each.whole);
  }
  const TileLimits limits = tile_limits(context);
  for (auto& [length, each] : of_length_) {
    each.tiles = cut_into_tiles(*router_, each.whole, limits);
    tiled_ = tiled_ || !each.tiles.empty();
    std::size_t most_floats = each.tiles.empty() ? router_->floats(each.whole) : 0;
    for (const TileRoute& route : each.tiles) {
      each.samples_of_tiles += route.samples.count;
      most_floats = std::max(most_floats, router_->floats(route));
    }
    if (amplifies) scratch_.floats.raise_to({most_floats});
  }
  size_buffers(context.backend, context.room / 4);
  list_items();
  if (context.backend == Backend::cuda) {
    options.scratch_bytes_per_chunk = scratch_.bytes(Backend::cuda);
  }
  place_breaks(limits.whole.cost, options);
}

void JobPlan::sum_rows(Backend backend) {
  if (backend != Backend::cuda) return;
  for (auto& [length, each] : of_length_) router_->sum_rows(each.whole);
}

void JobPlan::size_transform_scratch(Backend backend, std::size_t allowance) {
  if (signals_.count() == 0) return;
  if (backend == Backend::cuda) {
    const std::size_t affordable = allowance / 16 / ScratchSizes::bytes_per_tile;
    scratch_.tiles =
        std::clamp<std::size_t>(affordable, 1, std::min(signals_.count(), most_tiles_in_a_batch));
  }
  scratch_.transform_bytes = router_->chain().transform->scratch_bytes(
      {backend, scratch_.tiles, signals_.longest(), backend == Backend::cuda ? allowance : 0});
}

void JobPlan::size_buffers(Backend backend, std::size_t allowance) {
  TileFootprint all;
  for (const auto& [length, each] : of_length_) {
    for (const TileRoute& route : each.tiles) scratch_.floats.raise_to(router_->footprint(route));
    if (!each.tiles.empty()) continue;
    scratch_.floats.raise_to(router_->footprint(each.whole));
    all.add(router_->footprint(each.whole), std::min(each.signals, scratch_.tiles));
  }
  if (backend != Backend::cuda) return;
  const std::size_t most = std::min(most_floats_in_a_buffer, allowance / 3 / sizeof(float));
  scratch_.floats.raise_to({std::min(all.samples, most),
                            {std::min(all.buffers[0], most), std::min(all.buffers[1], most)}});
}

void JobPlan::list_items() {
  if (!tiled_ && !signals_.ragged()) return;
  for (std::size_t signal = 0; signal < signals_.count(); ++signal) {
    const OfLength& each = of_length_.at(signals_[signal]);
    if (each.tiles.empty()) items_.push_back({&each.whole, signal});
    for (const TileRoute& route : each.tiles) items_.push_back({&route, signal});
  }
}

// The engine sizes chunks by the bytes that they move, which say little about a chain that shrinks
// its planes, and nothing about a pass that writes none.
void JobPlan::place_breaks(double most_cost, JobOptions& options) const {
  if (count() == 0) return;
  if (items_.empty()) {
    const double most = std::clamp(most_cost / router_->cost(*(*this)[0].route), 1.0, 1e15);
    options.max_items =
        std::min(options.max_items.value_or(SIZE_MAX), static_cast<std::size_t>(most));
    return;
  }
  double cost = router_->cost(*items_[0].route);
  for (std::size_t i = 1; i < items_.size(); ++i) {
    const TileRoute& before = *items_[i - 1].route;
    const TileRoute& route = *items_[i].route;
    const double own = router_->cost(route);
    const bool new_pass =
        before.purpose != route.purpose || before.tiles.size() != route.tiles.size();
    if (new_pass && before.purpose != Purpose::output) {
      options.barriers.push_back(i);
    } else if (!before.whole || !route.whole || cost + own > most_cost) {
      options.breaks.push_back(i);
    } else {
      cost += own;
      continue;
    }
    cost = own;
  }
}

std::vector<Region> JobPlan::sample_regions() const {
  std::vector<Region> regions;
  for (const auto& [route, signal] : items_) {
    regions.push_back({signal, route->samples.first, route->samples.count});
  }
  return regions;
}

std::vector<Region> JobPlan::plane_regions() const {
  std::vector<Region> regions;
  for (const auto& [route, signal] : items_) {
    Region& region = regions.emplace_back(Region{.item = signal});
    if (route->purpose != Purpose::output) continue;
    const Tile& tile = route->tiles.back();
    const std::size_t pitch = tile.plane.columns * tile.plane.channels;
    const std::size_t first = tile.rows.first * pitch + tile.columns.first * tile.plane.channels;
    region = tile.width() == pitch ? Region{signal, first, tile.size()}
                                   : Region{signal, first, tile.width(), tile.rows.count, pitch};
  }
  return regions;
}

}  // namespace planeflow::detail
