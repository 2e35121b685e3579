#include "plan/layout.hpp"

#include <utility>

#include <planeflow/detail/checked.hpp>
#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {

Layout::Layout(Lengths lengths, std::size_t element_bytes, const Halo& halo)
    : lengths_(std::move(lengths)), element_bytes_(element_bytes), halo_before_(halo.before) {
  const std::size_t with_halo = checked_sum(count(), checked_sum(halo.before, halo.after));
  if (ragged() && !halo.empty()) {
    table_with_halo_.reserve(with_halo + 1);
    table_with_halo_.push_back(0);
    for (std::size_t entry = 0; entry < with_halo; ++entry) {
      // Before the first item this wraps to beyond the last.
      const std::size_t item = entry - halo.before;
      std::size_t length = 0;
      if (item < count()) {
        length = lengths_[item];
      } else if (halo.edge != Edge::zeros) {
        length = lengths_[edge_item(halo.edge, static_cast<std::ptrdiff_t>(item), count())];
      }
      table_with_halo_.push_back(checked_sum(table_with_halo_.back(), length));
    }
  }
  checked_product(ragged() ? table().back() : checked_product(with_halo, lengths_.longest()),
                  element_bytes_);
}

std::size_t Layout::items_from(std::size_t byte) const {
  if (byte >= total_bytes()) return count();
  const std::size_t element = divide_up(byte, element_bytes_);
  if (!ragged()) return divide_up(element, lengths_.longest());
  const auto starts = lengths_.starts();
  return static_cast<std::size_t>(std::ranges::lower_bound(starts, element) - starts.begin());
}

RawItems Layout::items(std::size_t first, std::size_t count, void* data) const {
  return {.data = data,
          .count = count,
          .element_count = lengths_.start(first + count) - lengths_.start(first),
          .item_length = lengths_.longest(),
          .host_offsets = ragged() ? &table()[halo_before_ + first] : nullptr};
}

std::size_t edge_item(Edge edge, std::ptrdiff_t index, std::size_t count) {
  const auto items = static_cast<std::ptrdiff_t>(count);
  if (edge == Edge::nearest || count == 1) return index < 0 ? 0 : count - 1;
  const std::ptrdiff_t period = edge == Edge::wrap ? items : 2 * (items - 1);
  const std::ptrdiff_t phase = (index % period + period) % period;
  return static_cast<std::size_t>(phase < items ? phase : period - phase);
}

}  // namespace planeflow::detail
