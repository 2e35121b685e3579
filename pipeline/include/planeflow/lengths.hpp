#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <planeflow/detail/cxx20.hpp>

namespace planeflow {

/// The lengths of some items, in elements, and where each starts if all are packed without gaps.
/// It never changes, and a copy is cheap. A total above 2^60 is an `Error`.
class Lengths {
 public:
  Lengths() = default;
  /// `count` items of one length.
  Lengths(std::size_t count, std::size_t length);
  /// An item for each entry.
  explicit Lengths(const std::vector<std::size_t>& lengths);

  [[nodiscard]] std::size_t count() const { return count_; }
  std::size_t operator[](std::size_t item) const { return start(item + 1) - start(item); }
  [[nodiscard]] std::size_t longest() const { return longest_; }
  [[nodiscard]] std::size_t total() const { return start(count_); }
  /// Whether the items differ in length.
  [[nodiscard]] bool ragged() const { return starts_ != nullptr; }

  /// The number of elements before an item, which may be `count()`.
  [[nodiscard]] std::size_t start(std::size_t item) const {
    return ragged() ? (*starts_)[item] : item * longest_;
  }
  /// `start` of every item and of the end. Empty unless they are ragged.
  [[nodiscard]] std::span<const std::size_t> starts() const {
    return ragged() ? std::span(*starts_) : std::span<const std::size_t>();
  }
  /// The item that holds this element, which is below `total()`.
  [[nodiscard]] std::size_t item_at(std::size_t element) const;

 private:
  std::size_t count_ = 0;
  std::size_t longest_ = 0;
  std::shared_ptr<const std::vector<std::size_t>> starts_;
};

}  // namespace planeflow
