#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
    splits_ = splits_ || chunk->part_end > 0;
    if (!ragged_ && !splits_) {
      chunks_ = divide_up(items_, chunk->count);
      break;
    }
  }
}

std::optional<ChunkRange> Plan::first_chunk() const {
  if (items_ == 0) return std::nullopt;
  return chunk_at(0, 0, 0);
}

std::optional<ChunkRange> Plan::chunk_after(const ChunkRange& chunk) const {
  if (chunk.part_end > 0 && chunk.part_end < bindings_->back().layout.length(chunk.first)) {
    return chunk_at(chunk.number + 1, chunk.first, chunk.part_end);
  }
  if (chunk.first + chunk.count == items_) return std::nullopt;
  return chunk_at(chunk.number + 1, chunk.first + chunk.count, 0);
}

ChunkRange Plan::chunk_at(std::size_t number, std::size_t first, std::size_t part_begin) const {
  const std::size_t unit = job_->options.multiple_of;
  const std::size_t left = items_ - first;
  const auto of_units = [&](std::size_t units) {
    return ChunkRange{number, first, std::min(units * unit, left)};
  };
  std::size_t most = divide_up(left, unit);
  std::optional<std::size_t> max_items = job_->options.max_items;
  // Where items are equal, the last chunk, which need be no multiple, is no larger than the first.
  if (!ragged_ && number > 0) max_items = max_count_;
  if (max_items && *max_items < left) most = *max_items / unit;
  const ChunkRange chunk = of_units(largest(most, [&](std::size_t units) {
    return payload(of_units(units)) <= limits_.chunk_bytes &&
           memory(of_units(units)) <= lane_limit_;
  }));
  return job_->split && chunk.count == 1 ? split(*job_->split, chunk, part_begin) : chunk;
}

ChunkRange Plan::split(const Split& how, ChunkRange item, std::size_t part_begin) const {
  const Layout& layout = bindings_->back().layout;
  const std::size_t row = how.row_length(item.first);
  const std::size_t rows = layout.length(item.first) / row;
  const std::size_t row_bytes = row * layout.element_bytes();
  // Every part takes the whole input, so parts smaller than that would mostly repeat work.
  const std::size_t wanted = std::max({limits_.split_bytes, payload(item) - rows * row_bytes,
                                       how.smallest_part_elements * layout.element_bytes()});
  const std::size_t most = largest(rows, [&](std::size_t n) {
    return memory({0, item.first, 1, 0, n * row}) <= lane_limit_ && n * row_bytes <= wanted;
  });
  if (most == rows) return item;
  item.part_begin = part_begin;
  item.part_end = std::min(part_begin + divide_up(rows, divide_up(rows, most)) * row, rows * row);
  return item;
}

bool Plan::is_part(std::size_t binding, const ChunkRange& chunk) const {
  return chunk.part_end > 0 && binding + 1 == bindings_->size();
}

Window Plan::window(std::size_t binding, const ChunkRange& chunk) const {
  const auto& [spec, layout] = (*bindings_)[binding];
  if (spec.role == Role::constant) return {.bytes = layout.total_bytes()};
  if (is_part(binding, chunk)) {
    return {.offset = layout.offset(chunk.first) + chunk.part_begin * spec.element_bytes,
            .bytes = (chunk.part_end - chunk.part_begin) * spec.element_bytes};
  }
  const std::size_t end = chunk.first + chunk.count;
  const std::size_t before = std::min(spec.halo_before, chunk.first);
  const std::size_t after = std::min(spec.halo_after, items_ - end);
  const std::size_t zero_item = layout.ragged() ? 0 : layout.longest_bytes();
  Window result{.offset = layout.offset(chunk.first - before),
                .zeros_before = (spec.halo_before - before) * zero_item,
                .zeros_after = (spec.halo_after - after) * zero_item};
  result.bytes = layout.offset(end + after) - result.offset;
  result.lead = result.zeros_before + layout.offset(chunk.first) - result.offset;
  return result;
}

Window Plan::table_window(std::size_t binding, const ChunkRange& chunk) const {
  const BindingSpec& spec = (*bindings_)[binding].spec;
  constexpr std::size_t entry = sizeof(std::size_t);
  return {.offset = chunk.first * entry,
          .bytes = (spec.halo_before + chunk.count + 1 + spec.halo_after) * entry,
          .lead = spec.halo_before * entry};
}

RawItems Plan::items(std::size_t binding, const ChunkRange& chunk, void* data) const {
  const BoundData& bound = (*bindings_)[binding];
  if (bound.is_constant()) return bound.layout.items(0, 1, data);
  if (!is_part(binding, chunk)) return bound.layout.items(chunk.first, chunk.count, data);
  const std::size_t length = chunk.part_end - chunk.part_begin;
  return {.data = data, .count = 1, .element_count = length, .item_length = length};
}

std::size_t Plan::payload(const ChunkRange& chunk) const {
  std::size_t sum = 0;
  for (std::size_t index = 0; index < bindings_->size(); ++index) {
    const BoundData& binding = (*bindings_)[index];
    const std::size_t ways = (binding.is_read() ? 1U : 0U) + (binding.is_written() ? 1U : 0U);
    sum += ways * items(index, chunk, nullptr).element_count * binding.spec.element_bytes;
  }
  return sum;
}

std::size_t Plan::memory(const ChunkRange& chunk) const {
  std::size_t sum = checked_sum(checked_product(job_->options.scratch_bytes_per_item, chunk.count),
                                job_->scratch_bytes_per_chunk);
  const std::size_t elements = items(bindings_->size() - 1, chunk, nullptr).element_count;
  sum = checked_sum(sum, checked_product(job_->scratch_bytes_per_element, elements));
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
    if (job_->split && chunk.count == 1) chunk.part_end = job_->split->row_length(first);
    worst = std::max(worst, memory(chunk));
  }
  return worst;
}

}  // namespace planeflow::detail
