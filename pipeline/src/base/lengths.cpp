#include <planeflow/lengths.hpp>

#include <algorithm>
#include <utility>

#include <planeflow/detail/checked.hpp>

namespace planeflow {

Lengths::Lengths(std::size_t count, std::size_t length) : count_(count), longest_(length) {
  detail::checked_product(count, length);
}

Lengths::Lengths(const std::vector<std::size_t>& lengths) : count_(lengths.size()) {
  if (lengths.empty()) return;
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  longest_ = longest;
  if (shortest == longest) {
    detail::checked_product(count_, longest_);
    return;
  }
  std::vector<std::size_t> starts(1);
  starts.reserve(count_ + 1);
  for (const std::size_t length : lengths) {
    starts.push_back(detail::checked_sum(starts.back(), length));
  }
  starts_ = std::make_shared<const std::vector<std::size_t>>(std::move(starts));
}

std::size_t Lengths::item_at(std::size_t element) const {
  if (!ragged()) return element / longest_;
  return static_cast<std::size_t>(std::ranges::upper_bound(*starts_, element) - starts_->begin()) -
         1;
}

}  // namespace planeflow
