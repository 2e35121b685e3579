#include "plan/layout.hpp"

#include "sizes.hpp"

namespace planeflow::detail {

Layout::Layout(const BindingSpec& spec, std::size_t count)
    : count_(count),
      element_bytes_(spec.element_bytes),
      halo_before_(spec.halo_before),
      longest_(spec.item_length) {
  const std::size_t halo = checked_sum(spec.halo_before, spec.halo_after);
  if (spec.lengths && count > 0) {
    const auto [shortest, longest] = std::ranges::minmax(*spec.lengths);
    longest_ = longest;
    if (shortest != longest || longest == 0) {
      table_.reserve(count + halo + 1);
      table_.assign(spec.halo_before + 1, 0);
      for (const std::size_t length : *spec.lengths) {
        table_.push_back(checked_sum(table_.back(), length));
      }
      table_.resize(count + halo + 1, table_.back());
    }
  }
  checked_product(ragged() ? table_.back() : checked_product(checked_sum(count, halo), longest_),
                  element_bytes_);
}

std::size_t Layout::item_at(std::size_t byte) const {
  const std::size_t element = byte / element_bytes_;
  if (!ragged()) return element / longest_;
  const auto own = table().subspan(halo_before_, count_);
  return static_cast<std::size_t>(std::ranges::upper_bound(own, element) - own.begin()) - 1;
}

std::size_t Layout::items_from(std::size_t byte) const {
  if (byte >= total_bytes()) return count_;
  const std::size_t element = divide_up(byte, element_bytes_);
  if (!ragged()) return divide_up(element, longest_);
  const auto own = table().subspan(halo_before_, count_);
  return static_cast<std::size_t>(std::ranges::lower_bound(own, element) - own.begin());
}

RawItems Layout::items(std::size_t first, std::size_t count, void* data) const {
  return {.data = data,
          .count = count,
          .element_count = start(first + count) - start(first),
          .item_length = longest_,
          .host_offsets = ragged() ? &table_[halo_before_ + first] : nullptr};
}

}  // namespace planeflow::detail
