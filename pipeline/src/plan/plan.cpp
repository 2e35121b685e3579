#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/error.hpp>

namespace planeflow::detail {
namespace {

/// Each `scratch` call is aligned, so declared scratch gets room for this many of them.
constexpr std::size_t scratch_calls = 8;

/// The largest n in [1, most] for which `fits(n)`, or 1.
template <class Fits>
std::size_t largest(std::size_t most, const Fits& fits) {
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

std::size_t sum_bytes(const std::vector<BoundData>& bindings, bool (BoundData::*counts)() const) {
  std::size_t sum = 0;
  for (const BoundData& binding : bindings) {
    if ((binding.*counts)()) sum = checked_sum(sum, binding.layout.total_bytes());
  }
  return sum;
}

}  // namespace

std::size_t input_bytes(const std::vector<BoundData>& bindings) {
  return sum_bytes(bindings, &BoundData::is_read);
}

std::size_t output_bytes(const std::vector<BoundData>& bindings) {
  return sum_bytes(bindings, &BoundData::is_written);
}

Plan::Plan(const JobSpec& job, const std::vector<BoundData>& bindings, std::size_t items,
           PlanLimits limits)
    : job_(&job),
      bindings_(&bindings),
      items_(items),
      limits_(std::move(limits)),
      ragged_(std::ranges::any_of(bindings, [](const auto& b) { return b.layout.ragged(); })) {
  const std::size_t smallest = std::max<std::size_t>(smallest_chunk_memory(), 1);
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

  for (auto chunk = first_chunk(); chunk; chunk = chunk_after(*chunk)) {
    ++chunks_;
    max_count_ = std::max(max_count_, chunk->count);
    max_payload_ = std::max(max_payload_, payload(*chunk));
    lane_bytes_ = std::max(lane_bytes_, memory(*chunk));
    if (!ragged_ && job.options.breaks.empty() && job.options.barriers.empty()) {
      chunks_ = divide_up(items_, chunk->count);
      break;
    }
  }
}

std::optional<ChunkRange> Plan::first_chunk() const {
  if (items_ == 0) return std::nullopt;
  return chunk_at(0, 0);
}

std::optional<ChunkRange> Plan::chunk_after(const ChunkRange& chunk) const {
  if (chunk.first + chunk.count == items_) return std::nullopt;
  return chunk_at(chunk.number + 1, chunk.first + chunk.count);
}

bool Plan::is_at_barrier(const ChunkRange& chunk) const {
  return std::ranges::binary_search(job_->options.barriers, chunk.first);
}

ChunkRange Plan::chunk_at(std::size_t number, std::size_t first) const {
  const JobOptions& options = job_->options;
  std::size_t left = items_ - first;
  for (const auto* breaks : {&options.breaks, &options.barriers}) {
    const auto next = std::ranges::upper_bound(*breaks, first);
    if (next != breaks->end()) left = std::min(left, *next - first);
  }
  const std::size_t unit = options.multiple_of;
  const auto of_units = [&](std::size_t units) {
    return ChunkRange{number, first, std::min(units * unit, left)};
  };
  std::size_t most = divide_up(left, unit);
  std::optional<std::size_t> max_items = options.max_items;
  // Where chunks are equal, the last, which need be no multiple, is no larger than the first.
  const bool equal = !ragged_ && options.breaks.empty() && options.barriers.empty();
  if (equal && number > 0) max_items = max_count_;
  if (max_items && *max_items < left) most = *max_items / unit;
  return of_units(largest(most, [&](std::size_t units) {
    return payload(of_units(units)) <= limits_.chunk_bytes &&
           memory(of_units(units)) <= lane_limit_;
  }));
}

Window Plan::window(std::size_t binding, const ChunkRange& chunk) const {
  const auto& [spec, layout, whole] = (*bindings_)[binding];
  if (spec.role == Role::constant) return {.bytes = layout.total_bytes()};
  const std::size_t end = chunk.first + chunk.count;
  const std::size_t before = std::min(spec.halo.before, chunk.first);
  const std::size_t after = std::min(spec.halo.after, items_ - end);
  const std::size_t zero_item = layout.ragged() ? 0 : layout.longest_bytes();
  Window result{.offset = layout.offset(chunk.first - before),
                .zeros_before = (spec.halo.before - before) * zero_item,
                .zeros_after = (spec.halo.after - after) * zero_item};
  result.bytes = layout.offset(end + after) - result.offset;
  result.lead = result.zeros_before + layout.offset(chunk.first) - result.offset;
  return result;
}

Window Plan::table_window(std::size_t binding, const ChunkRange& chunk) const {
  const BindingSpec& spec = (*bindings_)[binding].spec;
  constexpr std::size_t entry = sizeof(std::size_t);
  return {.offset = chunk.first * entry,
          .bytes = (spec.halo.before + chunk.count + 1 + spec.halo.after) * entry,
          .lead = spec.halo.before * entry};
}

RawItems Plan::items(std::size_t binding, const ChunkRange& chunk, void* data) const {
  const BoundData& bound = (*bindings_)[binding];
  if (bound.is_constant()) return bound.layout.items(0, 1, data);
  return bound.layout.items(chunk.first, chunk.count, data);
}

std::size_t Plan::payload(const ChunkRange& chunk) const {
  std::size_t sum = 0;
  for (std::size_t index = 0; index < bindings_->size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    const std::size_t ways = (binding.is_read() ? 1U : 0U) + (binding.is_written() ? 1U : 0U);
    sum += ways * items(index, chunk, nullptr).element_count * binding.spec.dtype.bytes;
  }
  return sum;
}

std::size_t Plan::memory(const ChunkRange& chunk) const {
  std::size_t sum = checked_sum(checked_product(job_->options.scratch_bytes_per_item, chunk.count),
                                job_->options.scratch_bytes_per_chunk);
  if (sum > 0) sum = round_up(sum, buffer_alignment) + scratch_calls * buffer_alignment;
  for (std::size_t index = 0; index < bindings_->size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    if (binding.is_constant()) continue;
    if (limits_.mapped.empty() || !limits_.mapped[index])
      sum += window(index, chunk).buffer_bytes();
    if (binding.layout.ragged()) sum += table_window(index, chunk).buffer_bytes();
  }
  return sum;
}

std::size_t Plan::smallest_chunk_memory() const {
  const std::size_t unit = job_->options.multiple_of;
  std::size_t worst = 0;
  for (std::size_t first = 0; first < items_ && (ragged_ || first == 0); first += unit) {
    ChunkRange chunk{0, first, std::min(unit, items_ - first)};
    worst = std::max(worst, memory(chunk));
  }
  return worst;
}

}  // namespace planeflow::detail
