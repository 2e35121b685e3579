#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "schedule/ring.hpp"
#include "stores/store.hpp"

namespace planeflow::detail {

/// One copy across the link: a slot's worth, or all of a slice that needs no slot.
struct Piece {
  enum class Way {
    staged,     ///< Through a slot.
    direct,     ///< Straight from or to the caller's pinned or device memory.
    inspected,  ///< Not copied at all, but shown to an inspector.
    count,      ///< The count of an `append`, through a slot, and into no store.
  };

  Way way = Way::staged;
  Store* store = nullptr;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  /// Which of the chunk's buffers it goes to or comes from, and where in that.
  std::size_t buffer = 0;
  std::size_t at = 0;

  std::byte* slot = nullptr;
  /// Of an upload's slot, which has room for each later one of its chunk.
  std::size_t slot_bytes = 0;
  /// The ring to which this piece has to give the slot back, if any.
  Ring* ring = nullptr;
  /// Fill or drain tasks that have not ended.
  std::size_t parts_left = 0;

  [[nodiscard]] bool needs_slot() const { return way == Way::staged || way == Way::count; }

  /// Returns whether the piece has what it needs now.
  bool take_slot(Ring& from, std::size_t size, std::size_t reach = SIZE_MAX) {
    if (!needs_slot() || slot != nullptr) return true;
    slot = from.take(size, reach);
    if (slot != nullptr) ring = &from;
    return slot != nullptr;
  }

  void release_slot() {
    if (ring != nullptr) std::exchange(ring, nullptr)->release(slot);
  }
};

}  // namespace planeflow::detail
