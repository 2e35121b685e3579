#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

#include "device.hpp"
#include "sizes.hpp"

namespace planeflow::detail {

/// The pinned slots of one direction. It grows as jobs ask, up to its share of the budget, and
/// never shrinks. Only bookkeeping: the dispatcher's lock guards it.
class Ring {
 public:
  /// Host memory and its pin. The pin is declared last, so that it goes first.
  struct Slot {
    Owned memory;
    Owned pin;
  };

  Ring(std::size_t budget, std::size_t largest_slot)
      : slot_bytes_(std::clamp(std::bit_floor(budget / fewest_slots), page_bytes, largest_slot)),
        capacity_(std::min(budget / slot_bytes_, most_slots)) {}

  [[nodiscard]] std::size_t slot_bytes() const { return slot_bytes_; }
  [[nodiscard]] std::size_t pinned_bytes() const { return slots_.size() * slot_bytes_; }

  /// Whether the caller should allocate another slot, and then call `add` or `withdraw`.
  bool promise(std::size_t wanted) {
    if (promised_ >= std::min(wanted, capacity_)) return false;
    ++promised_;
    return true;
  }
  void withdraw() { --promised_; }
  void add(Slot slot) {
    free_.push_back(slot.memory.get());
    slots_.push_back(std::move(slot));
  }

  /// The slot that was last in use, whose lines are the likeliest to be cached; or null.
  std::byte* take() {
    if (free_.empty()) return nullptr;
    std::byte* slot = free_.back();
    free_.pop_back();
    return slot;
  }

  /// Takes the slot back, if there is one, and clears the caller's pointer.
  void release(std::byte*& slot) {
    if (slot != nullptr) free_.push_back(std::exchange(slot, nullptr));
  }

 private:
  /// A shallow ring stalls the link, so a small budget gets small slots rather than few.
  static constexpr std::size_t fewest_slots = 8;
  static constexpr std::size_t most_slots = 64;

  std::size_t slot_bytes_;
  std::size_t capacity_;
  std::size_t promised_ = 0;
  std::vector<Slot> slots_;
  std::vector<std::byte*> free_;
};

}  // namespace planeflow::detail
