#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include <planeflow/detail/job_spec.hpp>

namespace planeflow::detail {

/// Where a binding's items lie once they are packed without gaps.
class Layout {
 public:
  /// `count` is the job's. Throws if the size overflows.
  Layout(const BindingSpec& spec, std::size_t count);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  /// Whether items differ in length, so that the stage needs `table()`.
  [[nodiscard]] bool ragged() const { return !table_.empty(); }

  /// In elements; `item` may be `count()`.
  [[nodiscard]] std::size_t start(std::size_t item) const {
    return ragged() ? table_[halo_before_ + item] : item * longest_;
  }
  [[nodiscard]] std::size_t length(std::size_t item) const { return start(item + 1) - start(item); }
  [[nodiscard]] std::size_t offset(std::size_t item) const { return start(item) * element_bytes_; }
  [[nodiscard]] std::size_t total_bytes() const { return offset(count_); }
  [[nodiscard]] std::size_t longest_bytes() const { return longest_ * element_bytes_; }

  /// The item that holds this byte.
  [[nodiscard]] std::size_t item_at(std::size_t byte) const;
  /// The first item that starts at or after this byte, or `count()` at the end. So the ranges
  /// `[items_from(a), items_from(b))` of adjoining byte ranges hold each item once, empty ones too.
  [[nodiscard]] std::size_t items_from(std::size_t byte) const;

  /// `start` of every item and of the end, with empty items for the halo on both sides.
  [[nodiscard]] std::span<const std::size_t> table() const { return table_; }

  /// These items, packed at `data`, as the host sees them.
  [[nodiscard]] RawItems items(std::size_t first, std::size_t count, void* data) const;

 private:
  std::size_t count_;
  std::size_t element_bytes_;
  std::size_t halo_before_;
  std::size_t longest_;
  std::vector<std::size_t> table_;
};

}  // namespace planeflow::detail
