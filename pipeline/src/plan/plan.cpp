#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

/// Each `scratch` call is aligned, so declared scratch gets room for this many of them.
constexpr std::size_t scratch_calls = 8;
/// What a copy would move in the time that it takes to start on another row.
constexpr std::size_t row_cost_bytes = 256;
/// Chunks of a multiple of so many columns keep their rows aligned to cache lines.
constexpr std::size_t aligned_columns = 64;

/// The largest n in [1, most] for which `fits(n)`, or 1.
template <class Fits>
std::size_t largest(std::size_t most, const Fits& fits) {
  if (most <= 1 || fits(most)) return std::max<std::size_t>(most, 1);
  std::size_t low = 1;
  while (low < most) {
    const std::size_t middle = most - (most - low) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      most = middle - 1;
    }
  }
  return low;
}

bool is_even(const BoundData& binding) {
  return !binding.layout.ragged() && !binding.is_cut_on_device();
}

/// The chunk in the binding's own items.
ChunkRange own_items(const BoundData& binding, const ChunkRange& chunk) {
  const std::size_t first = binding.items_before(chunk.first);
  return {chunk.number, first, binding.items_before(chunk.first + chunk.count) - first,
          binding.items_before(chunk.job_items)};
}

}  // namespace

std::size_t partial_bytes(const std::vector<BoundData>& bindings) {
  std::size_t sum = 0;
  for (const BoundData& binding : bindings) {
    if (binding.spec.role == Role::accumulate) sum += binding.layout.total_bytes();
  }
  return sum;
}

std::size_t overhead_bytes(const std::vector<BoundData>& bindings) {
  std::size_t sum = 0;
  for (const BoundData& binding : bindings) {
    const Layout& layout = binding.layout;
    const std::size_t items = binding.spec.role == Role::accumulate
                                  ? 2
                                  : binding.spec.halo.before + binding.spec.halo.after;
    if (items > 0 && layout.count() > 0) {
      sum = checked_sum(sum, checked_product(items, layout.total_bytes() / layout.count()));
    }
    if (binding.is_columns()) {
      sum = checked_sum(sum, checked_product(layout.lengths().longest(), row_cost_bytes));
    }
  }
  return sum;
}

ChunkPlan::ChunkPlan(const JobOptions& options, const std::vector<BoundData>& bindings,
                     std::size_t items, PlanLimits limits)
    : options_(&options),
      bindings_(&bindings),
      limits_(std::move(limits)),
      even_(std::ranges::all_of(bindings, is_even)),
      equal_chunks_(even_ && options.breaks.empty() && options.barriers.empty()) {
  if (std::ranges::any_of(bindings, &BoundData::is_columns)) {
    preferred_units_ = aligned_columns / std::gcd(aligned_columns, options.multiple_of);
  }
  // Without a limit there is no need to look at every item.
  const bool limited = limits_.memory_bytes != PlanLimits().memory_bytes;
  const std::size_t smallest = std::max<std::size_t>(limited ? smallest_chunk_memory(items) : 0, 1);
  if (smallest > limits_.memory_bytes) {
    throw Error(Error::Kind::out_of_memory,
                fmt::format("the smallest possible chunk needs {} ({} bytes) of device memory for "
                            "its items and scratch, but only {} ({} bytes) are available; see "
                            "device_budget",
                            rounded_size(smallest), smallest, rounded_size(limits_.memory_bytes),
                            limits_.memory_bytes));
  }
  lanes_ = std::min(limits_.lanes, limits_.memory_bytes / smallest);
  lane_limit_ = limits_.memory_bytes / lanes_;

  for (auto chunk = chunk_after({}, items); chunk; chunk = chunk_after(*chunk, items)) {
    ++chunks_;
    max_count_ = std::max(max_count_, chunk->count);
    max_payload_ = std::max(max_payload_, payload(*chunk));
    lane_bytes_ = std::max(lane_bytes_, memory(*chunk));
    if (equal_chunks_) {
      chunks_ = divide_up(items, chunk->count);
      break;
    }
  }
}

std::optional<ChunkRange> ChunkPlan::chunk_after(const ChunkRange& previous, std::size_t items,
                                                 bool all) const {
  const std::size_t first = previous.first + previous.count;
  const std::size_t unit = options_->multiple_of;
  std::size_t left = items - first;
  if (!all) {
    for (const BoundData& binding : *bindings_) {
      left = std::min(left, items - std::min(items, first + binding.spec.halo.after));
    }
    left = round_down(left, unit);
  }
  if (left == 0) return std::nullopt;
  for (const auto* breaks : {&options_->breaks, &options_->barriers}) {
    const auto next = std::ranges::upper_bound(*breaks, first);
    if (next != breaks->end()) left = std::min(left, *next - first);
  }
  const std::size_t number = previous.count > 0 ? previous.number + 1 : 0;
  if (equal_chunks_ && max_count_ > 0) {
    return ChunkRange{number, first, std::min(left, max_count_), items};
  }
  const auto of_units = [&](std::size_t units) {
    return ChunkRange{number, first, std::min(units * unit, left), items};
  };
  std::size_t most = divide_up(left, unit);
  if (options_->max_items && *options_->max_items < left) most = *options_->max_items / unit;
  if (even_ && payload(of_units(most)) > limits_.chunk_bytes) {
    most = limits_.chunk_bytes / payload(of_units(1));
  }
  const std::size_t units = largest(most, [&](std::size_t some) {
    return payload(of_units(some)) <= limits_.chunk_bytes && memory(of_units(some)) <= lane_limit_;
  });
  const bool rounds = units > preferred_units_ && units * unit < left;
  return of_units(rounds ? round_down(units, preferred_units_) : units);
}

bool ChunkPlan::is_at_barrier(const ChunkRange& chunk) const {
  return std::ranges::binary_search(options_->barriers, chunk.first);
}

Slice ChunkPlan::slice(std::size_t binding, const ChunkRange& chunk) const {
  const BoundData& bound = (*bindings_)[binding];
  const Layout& layout = bound.layout;
  if (bound.is_shared()) return {.bytes = layout.total_bytes()};
  if (!bound.has_items()) return {chunk.number * layout.total_bytes(), layout.total_bytes()};
  const Halo& halo = bound.spec.halo;
  const ChunkRange own = own_items(bound, chunk);
  const std::size_t end = own.first + own.count;
  const std::size_t before = std::min(halo.before, own.first);
  const std::size_t after = std::min(halo.after, own.job_items - end);
  // Item `i` is entry `i + halo.before` of the table.
  const auto between = [&](std::size_t entry, std::size_t entries) {
    return layout.offset_with_halo(entry + entries) - layout.offset_with_halo(entry);
  };
  return {.offset = layout.offset(own.first - before),
          .bytes = layout.offset(end + after) - layout.offset(own.first - before),
          .edge_before = between(own.first, halo.before - before),
          .edge_after = between(halo.before + end + after, halo.after - after),
          .lead = bound.is_columns() ? halo.before * layout.element_bytes()
                                     : between(own.first, halo.before)};
}

Slice ChunkPlan::table_slice(std::size_t binding, const ChunkRange& chunk) const {
  const BoundData& bound = (*bindings_)[binding];
  const Halo& halo = bound.spec.halo;
  constexpr std::size_t entry = sizeof(std::size_t);
  if (bound.is_cut_on_device()) return {chunk.first * entry, chunk.count * entry};
  const ChunkRange own = own_items(bound, chunk);
  return {.offset = own.first * entry,
          .bytes = (halo.before + own.count + 1 + halo.after) * entry,
          .lead = halo.before * entry};
}

Slice ChunkPlan::sample_slice(std::size_t binding, const ChunkRange& chunk) const {
  const BoundData& bound = (*bindings_)[binding];
  const auto& start = bound.place<place::Windows>()->start;
  const std::size_t begin = start(chunk.first) * bound.spec.dtype.bytes;
  const std::size_t last = start(chunk.first + chunk.count - 1) * bound.spec.dtype.bytes;
  return {begin, last + bound.layout.longest_bytes() - begin};
}

ColumnRange ChunkPlan::columns(std::size_t binding, const ChunkRange& chunk) const {
  const BoundData& bound = (*bindings_)[binding];
  const Halo& halo = bound.spec.halo;
  const ChunkRange own = own_items(bound, chunk);
  return {static_cast<std::ptrdiff_t>(own.first - halo.before),
          halo.before + own.count + halo.after};
}

RawItems ChunkPlan::items(std::size_t binding, const ChunkRange& chunk, void* data) const {
  const BoundData& bound = (*bindings_)[binding];
  if (!bound.has_items()) {
    const std::size_t size = bound.layout.lengths().total();
    return {.data = data, .count = 1, .element_count = size, .item_length = size};
  }
  const ChunkRange own = own_items(bound, chunk);
  RawItems items = bound.layout.items(own.first, own.count, data);
  if (bound.is_columns()) items.pitch = std::max<std::size_t>(columns(binding, chunk).count, 1);
  return items;
}

std::size_t ChunkPlan::payload(const ChunkRange& chunk) const {
  std::size_t sum = 0;
  for (const BoundData& binding : *bindings_) {
    if (!binding.has_items()) continue;
    const Layout& layout = binding.layout;
    sum += (binding.spec.role == Role::inout ? 2U : 1U) *
           (layout.offset(binding.items_before(chunk.first + chunk.count)) -
            layout.offset(binding.items_before(chunk.first)));
  }
  return sum;
}

std::size_t ChunkPlan::memory(const ChunkRange& chunk) const {
  std::size_t sum = checked_sum(checked_product(options_->scratch_bytes_per_item, chunk.count),
                                options_->scratch_bytes_per_chunk);
  if (sum > 0) sum = round_up(sum, buffer_alignment) + scratch_calls * buffer_alignment;
  for (std::size_t index = 0; index < bindings_->size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    if (binding.is_shared()) continue;
    if (limits_.in_place.empty() || !limits_.in_place[index]) {
      sum += slice(index, chunk).buffer_bytes();
    }
    if (!is_even(binding)) sum += table_slice(index, chunk).buffer_bytes();
    if (binding.is_cut_on_device()) sum += sample_slice(index, chunk).buffer_bytes();
    if (binding.spec.role == Role::append) sum += buffer_alignment;
  }
  return sum;
}

std::size_t ChunkPlan::smallest_chunk_memory(std::size_t items) const {
  const std::size_t unit = options_->multiple_of;
  const bool all_alike =
      even_ || (unit == 1 && std::ranges::none_of(*bindings_, [](const auto& each) {
                  return each.layout.ragged();
                }));
  // After a break, a chunk may start at any item.
  const std::size_t step = options_->breaks.empty() && options_->barriers.empty() ? unit : 1;
  std::size_t worst = 0;
  for (std::size_t first = 0; first < items && (!all_alike || first == 0); first += step) {
    worst = std::max(worst, memory({0, first, std::min(unit, items - first), items}));
  }
  return worst;
}

}  // namespace planeflow::detail
