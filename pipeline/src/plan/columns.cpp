#include "plan/columns.hpp"

#include <algorithm>

namespace planeflow::detail {

StoredColumns stored_columns(const BoundData& binding, const ColumnRange& columns) {
  const std::size_t length = binding.layout.count();
  const Edge edge = binding.spec.halo.edge;
  auto first = static_cast<std::size_t>(columns.first);
  if (columns.first < 0 || first >= length) {
    if (edge == Edge::zeros) {
      return {std::nullopt, columns.first < 0 ? std::min(columns.count, -first) : columns.count};
    }
    first = edge_item(edge, columns.first, length);
    if (edge != Edge::wrap) return {first, 1};
  }
  return {first, std::min(columns.count, length - first)};
}

std::byte* address_of(const BoundData& binding, const ColumnRange& columns) {
  const auto first = static_cast<std::size_t>(columns.first);
  if (binding.row_pitch() == 0 || columns.first < 0 ||
      first + columns.count > binding.layout.count()) {
    return nullptr;
  }
  return binding.whole->item_address(0) + first * binding.spec.dtype.bytes;
}

}  // namespace planeflow::detail
