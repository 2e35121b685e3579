#pragma once

#include <algorithm>
#include <cstddef>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

PLANEFLOW_HOST_DEVICE inline Interval overlap(Interval a, Interval b) {
  const std::size_t first = a.first > b.first ? a.first : b.first;
  const std::size_t end = a.end() < b.end() ? a.end() : b.end();
  return first < end ? Interval{first, end - first} : Interval{};
}

/// The least interval that holds both. An empty one counts for nothing.
inline Interval hull(Interval a, Interval b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const std::size_t first = std::min(a.first, b.first);
  return {first, std::max(a.end(), b.end()) - first};
}

}  // namespace planeflow::detail
