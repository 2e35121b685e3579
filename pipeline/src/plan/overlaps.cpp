#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <planeflow/error.hpp>

#include "plan/bindings.hpp"

namespace planeflow::detail {
namespace {

struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::size_t binding = 0;
};

/// With `exact` off, a strided binding counts as one extent, gaps included.
std::vector<Extent> extents(const std::vector<BoundData>& bindings, bool exact) {
  std::vector<Extent> result;
  for (std::size_t index = 0; index < bindings.size(); ++index) {
    if (bindings[index].memory() == nullptr) continue;
    const BoundData& binding = *bindings[index].memory();
    const std::size_t count = binding.layout.count();
    if (count == 0) continue;
    const auto add = [&](std::size_t first, std::size_t last) {
      const auto begin = reinterpret_cast<std::uintptr_t>(binding.item_address(first));
      const auto end = reinterpret_cast<std::uintptr_t>(binding.item_address(last)) +
                       binding.layout.item_bytes(last);
      if (begin < end) result.push_back({begin, end, index});
    };
    if (binding.is_contiguous() || (binding.spec.stride && !exact)) {
      add(0, count - 1);
    } else {
      for (std::size_t item = 0; item < count; ++item) add(item, item);
    }
  }
  return result;
}

/// Two bindings that share a byte which one of them writes.
std::optional<std::pair<std::size_t, std::size_t>> find_overlap(
    const std::vector<BoundData>& bindings, bool exact) {
  std::vector<Extent> sorted = extents(bindings, exact);
  // Separate items mostly come in long ascending runs, on which merging is quick.
  std::ranges::stable_sort(sorted, {}, &Extent::begin);
  Extent furthest;
  Extent furthest_written;
  for (const Extent& extent : sorted) {
    const bool written = bindings[extent.binding].is_written();
    if (written && extent.begin < furthest.end) return {{extent.binding, furthest.binding}};
    if (extent.begin < furthest_written.end) return {{furthest_written.binding, extent.binding}};
    if (extent.end > furthest.end) furthest = extent;
    if (written) furthest_written = extent;
  }
  return std::nullopt;
}

}  // namespace

void refuse_overlaps(const std::vector<BoundData>& bindings) {
  if (!find_overlap(bindings, false)) return;
  const auto overlap = find_overlap(bindings, true);
  if (!overlap) return;
  const auto [writer, other] = *overlap;
  const std::string name = describe_binding(writer, bindings[writer].spec);
  throw Error(Error::Kind::invalid_argument,
              writer == other
                  ? fmt::format("two items of {} overlap", name)
                  : fmt::format("{} overlaps {}; to work in place, bind the memory once, as inout",
                                name, describe_binding(other, bindings[other].spec)));
}

}  // namespace planeflow::detail
