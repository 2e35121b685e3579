#include "plan/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/engine_error.hpp"

namespace planeflow::detail {

namespace {

/// Sorts by `begin`. Separate items mostly come in a few long ascending runs, which this merges.
template <class Extent>
void sort_extents(std::vector<Extent>& extents) {
  const auto is_before = [](const Extent& a, const Extent& b) { return a.begin < b.begin; };
  const auto run_end = [&](auto first) {
    return std::is_sorted_until(first, extents.end(), is_before);
  };
  while (run_end(extents.begin()) != extents.end()) {
    for (auto first = extents.begin(); first != extents.end();) {
      const auto middle = run_end(first);
      const auto end = run_end(middle);
      std::inplace_merge(std::exchange(first, end), middle, end, is_before);
    }
  }
}

/// Calls `visit(begin, end)` for each separate item that is not empty.
template <class Use, class Visit>
void for_each_item(const Use& use, const Visit& visit) {
  for (std::size_t item = 0; item < use.lengths.count(); ++item) {
    const auto begin = reinterpret_cast<std::uintptr_t>((*use.items)[item]);
    if (use.lengths[item] > 0) visit(begin, begin + use.lengths[item] * use.element_bytes);
  }
}

}  // namespace

Footprint::Footprint(const std::vector<BoundData>& bindings) {
  uses_.reserve(bindings.size());
  extents_.reserve(bindings.size());
  bool items_are_apart = true;
  for (const BoundData& binding : bindings) items_are_apart = add(binding) && items_are_apart;
  std::ranges::sort(extents_, {},
                    [](const Extent& each) { return std::pair(each.begin, each.binding); });
  if (items_are_apart && find_overlap(extents_).first == nullptr) return;
  const Extents items = exact();
  const auto [written, other] = find_overlap(items);
  if (written == nullptr) return;
  const std::string name = describe_binding(written->binding, bindings[written->binding].spec);
  if (written->binding == other->binding) {
    refuse_argument(fmt::format("two items of {} overlap", name));
  }
  refuse_argument(fmt::format("{} overlaps {}; to work in place, bind the memory once, as inout",
                              name,
                              describe_binding(other->binding, bindings[other->binding].spec)));
}

bool Footprint::add(const BoundData& binding) {
  const std::size_t index = uses_.size();
  Use& use =
      uses_.emplace_back(Use{binding.is_read() || binding.is_shared(), binding.is_changed()});
  const auto add_extent = [&](const void* first, const void* end) {
    const Extent extent{reinterpret_cast<std::uintptr_t>(first),
                        reinterpret_cast<std::uintptr_t>(end), index};
    if (extent.begin < extent.end) extents_.push_back(extent);
  };
  if (const auto* appended = binding.place<place::AppendedToVector>()) {
    add_extent(appended->vector, static_cast<const std::byte*>(appended->vector) + 1);
    // Growing frees these.
    add_extent(appended->elements.data(), appended->elements.data() + appended->elements.size());
  }
  const BoundData* memory = binding.memory();
  if (memory == nullptr || memory->layout.count() == 0) return true;
  const Layout& layout = memory->layout;
  if (const auto* separate = memory->place<place::Separate>()) {
    use.items = separate->items;
    use.lengths = layout.lengths();
    use.element_bytes = layout.element_bytes();
    Extent hull{UINTPTR_MAX, 0, index};
    bool ascends = true;
    for_each_item(use, [&](std::uintptr_t begin, std::uintptr_t end) {
      ascends = ascends && begin >= hull.end;
      hull = {std::min(hull.begin, begin), std::max(hull.end, end), index};
    });
    if (hull.begin < hull.end) extents_.push_back(hull);
    return ascends || !use.writes;
  }
  const std::size_t last = layout.count() - 1;
  add_extent(memory->item_address(0), memory->item_address(last) + layout.item_bytes(last));
  use.width = layout.longest_bytes();
  use.pitch = memory->spec.stride.value_or(0) * layout.element_bytes();
  return true;
}

Footprint::Extents Footprint::exact() const {
  std::size_t count = extents_.size();
  for (const Use& use : uses_) count += use.lengths.count();
  Extents items;
  items.reserve(count);
  for (const Extent& extent : extents_) {
    const Use& use = uses_[extent.binding];
    const auto add_item = [&](std::uintptr_t begin, std::uintptr_t end) {
      items.push_back({begin, end, extent.binding});
    };
    if (use.items) {
      for_each_item(use, add_item);
    } else if (use.pitch <= use.width) {
      items.push_back(extent);
    } else {
      for (auto at = extent.begin; at < extent.end; at += use.pitch) add_item(at, at + use.width);
    }
  }
  sort_extents(items);
  return items;
}

std::pair<const Footprint::Extent*, const Footprint::Extent*> Footprint::find_overlap(
    const Extents& sorted) const {
  const Extent* furthest = nullptr;
  const Extent* last_written = nullptr;
  for (const Extent& extent : sorted) {
    const bool written = uses_[extent.binding].writes;
    if (written && furthest != nullptr && extent.begin < furthest->end) return {&extent, furthest};
    if (last_written != nullptr && extent.begin < last_written->end) return {last_written, &extent};
    if (furthest == nullptr || extent.end > furthest->end) furthest = &extent;
    if (written) last_written = &extent;
  }
  return {};
}

Footprint::Clash Footprint::clash_with(const Footprint& earlier) const {
  if (find_clash(extents_, earlier, earlier.extents_) == Clash::none) return Clash::none;
  return find_clash(exact(), earlier, earlier.exact());
}

Footprint::Clash Footprint::find_clash(const Extents& own, const Footprint& earlier,
                                       const Extents& theirs) const {
  // One sweep over both, with how far each job's reads and writes have reached.
  struct Reach {
    std::uintptr_t read = 0;
    std::uintptr_t written = 0;
  };
  std::array<Reach, 2> reach{};
  Clash clash = Clash::none;
  auto mine = own.begin();
  auto other = theirs.begin();
  while (mine != own.end() || other != theirs.end()) {
    const bool is_own = other == theirs.end() || (mine != own.end() && mine->begin < other->begin);
    const Extent& extent = is_own ? *mine++ : *other++;
    const Use& use = (is_own ? uses_ : earlier.uses_)[extent.binding];
    Reach& same = reach.at(is_own ? 0 : 1);
    const Reach& opposite = reach.at(is_own ? 1 : 0);
    const bool reads_written = use.reads && extent.begin < opposite.written;
    const bool writes_read = use.writes && extent.begin < opposite.read;
    if (is_own ? reads_written : writes_read) return Clash::reads_output;
    if (reads_written || writes_read || (use.writes && extent.begin < opposite.written)) {
      clash = Clash::order;
    }
    if (use.reads) same.read = std::max(same.read, extent.end);
    if (use.writes) same.written = std::max(same.written, extent.end);
  }
  return clash;
}

}  // namespace planeflow::detail
