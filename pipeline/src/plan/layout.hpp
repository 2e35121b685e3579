#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include <planeflow/detail/binding_spec.hpp>

namespace planeflow::detail {

/// Where a binding's items lie, in bytes, once they are packed without gaps.
class Layout {
 public:
  /// Throws if the size overflows.
  Layout(Lengths lengths, std::size_t element_bytes, const Halo& halo = {});

  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] std::size_t count() const { return lengths_.count(); }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  /// Whether items differ in length, so that the stage needs `table()`.
  [[nodiscard]] bool ragged() const { return lengths_.ragged(); }

  /// `item` may be `count()`.
  [[nodiscard]] std::size_t offset(std::size_t item) const {
    return lengths_.start(item) * element_bytes_;
  }
  [[nodiscard]] std::size_t item_bytes(std::size_t item) const {
    return lengths_[item] * element_bytes_;
  }
  [[nodiscard]] std::size_t total_bytes() const { return offset(count()); }
  [[nodiscard]] std::size_t longest_bytes() const { return lengths_.longest() * element_bytes_; }

  /// The item that holds this byte.
  [[nodiscard]] std::size_t item_at(std::size_t byte) const {
    return lengths_.item_at(byte / element_bytes_);
  }
  /// The first item that starts at or after this byte, or `count()` at the end. So the ranges
  /// `[items_from(a), items_from(b))` of adjoining byte ranges hold each item once, empty ones too.
  [[nodiscard]] std::size_t items_from(std::size_t byte) const;

  /// Where each item starts, in elements, from the first of the halo to the end of its last.
  [[nodiscard]] std::span<const std::size_t> table() const {
    return table_with_halo_.empty() ? lengths_.starts() : table_with_halo_;
  }

  /// The bytes before entry `entry` of the table, were all items there, ragged or not.
  [[nodiscard]] std::size_t offset_with_halo(std::size_t entry) const {
    return (ragged() ? table()[entry] : entry * lengths_.longest()) * element_bytes_;
  }

  /// These items, packed at `data`, as the host sees them.
  [[nodiscard]] RawItems items(std::size_t first, std::size_t count, void* data) const;

  /// The one walk from bytes to items. It cuts `bytes` from `offset` on into at most three spans,
  /// each of which starts `done` bytes in: `part(item, at, done, size)` for the end of an item,
  /// `whole(first, count, done, size)`, and `part` again for the start of another.
  template <class Part, class Whole>
  void walk(std::size_t offset, std::size_t bytes, const Part& part, const Whole& whole) const {
    if (bytes == 0) return;
    const std::size_t end = offset + bytes;
    const std::size_t first = items_from(offset);
    std::size_t stop = items_from(end);
    std::size_t done = 0;
    if (const std::size_t head = item_at(offset); offset > this->offset(head)) {
      done = std::min(this->offset(head + 1), end) - offset;
      part(head, offset - this->offset(head), std::size_t{0}, done);
    }
    const bool has_tail = stop > first && this->offset(stop) > end;
    if (has_tail) --stop;
    if (stop > first) {
      const std::size_t size = this->offset(stop) - this->offset(first);
      whole(first, stop - first, done, size);
      done += size;
    }
    if (has_tail) part(stop, std::size_t{0}, done, bytes - done);
  }

  /// The same, with `part` for each whole item too.
  template <class Part>
  void walk(std::size_t offset, std::size_t bytes, const Part& part) const {
    walk(offset, bytes, part, [&](std::size_t first, std::size_t count, std::size_t done, auto) {
      for (std::size_t item = first; item < first + count; ++item) {
        const std::size_t size = item_bytes(item);
        if (size > 0) part(item, std::size_t{0}, done, size);
        done += size;
      }
    });
  }

 private:
  Lengths lengths_;
  std::size_t element_bytes_;
  std::size_t halo_before_;
  std::vector<std::size_t> table_with_halo_;
};

/// The item that stands at `index`, which lies beyond the ends of `count` items. Not for zeros.
std::size_t edge_item(Edge edge, std::ptrdiff_t index, std::size_t count);

}  // namespace planeflow::detail
