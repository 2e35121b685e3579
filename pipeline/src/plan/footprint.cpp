#include "plan/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/engine_error.hpp"

namespace planeflow::detail {

Footprint::Footprint(const std::vector<BoundData>& bindings) {
  uses_.reserve(bindings.size());
  for (const BoundData& binding : bindings) add(binding);
  // Separate items mostly come in long ascending runs, on which merging is quick.
  if (!std::ranges::is_sorted(extents_, {}, &Extent::begin)) {
    std::ranges::stable_sort(extents_, {}, &Extent::begin);
  }
  if (find_overlap(extents_).first == nullptr) return;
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

void Footprint::add(const BoundData& binding) {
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
  if (memory == nullptr || memory->layout.count() == 0) return;
  const Layout& layout = memory->layout;
  const auto add_items = [&](std::size_t first, std::size_t last) {
    add_extent(memory->item_address(first), memory->item_address(last) + layout.item_bytes(last));
  };
  if (memory->place<place::Range>() != nullptr) {
    add_items(0, layout.count() - 1);
    use.width = layout.longest_bytes();
    use.pitch = memory->spec.stride.value_or(0) * layout.element_bytes();
  } else {
    for (std::size_t item = 0; item < layout.count(); ++item) add_items(item, item);
  }
}

Footprint::Extents Footprint::exact() const {
  Extents items;
  for (const Extent& extent : extents_) {
    const Use& use = uses_[extent.binding];
    if (use.pitch <= use.width) {
      items.push_back(extent);
      continue;
    }
    for (std::uintptr_t begin = extent.begin; begin < extent.end; begin += use.pitch) {
      items.push_back({begin, begin + use.width, extent.binding});
    }
  }
  std::ranges::stable_sort(items, {}, &Extent::begin);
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
