#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "device/device.hpp"

namespace planeflow::detail {

/// The pinned staging of one direction: equal blocks, from which slots of any size up to a block
/// are cut. It grows as jobs ask, up to its share of the budget, and never shrinks. Only
/// bookkeeping: the dispatcher's lock guards it.
class Ring {
 public:
  Ring(std::size_t budget, std::size_t largest_block);

  [[nodiscard]] std::size_t block_bytes() const { return block_bytes_; }
  [[nodiscard]] std::size_t pinned_bytes() const { return blocks_.size() * block_bytes_; }
  /// The bytes that it needs, to have room for one slot of this size.
  [[nodiscard]] std::size_t room_for(std::size_t bytes) const;

  /// Whether it has less than this, even with the blocks that are promised, and may grow.
  [[nodiscard]] bool wants_block(std::size_t wanted_bytes) const;
  /// Says that a block is being allocated. `add` or `withdraw` follows.
  void promise() { ++promised_; }
  void withdraw() { --promised_; }
  void add(Owned memory, Owned pin);

  /// A slot in the first block that has room, whose lines are the likeliest to be cached; or null.
  /// Only blocks that begin within the ring's first `reach` bytes count.
  std::byte* take(std::size_t bytes, std::size_t reach);

  void release(const std::byte* slot);

 private:
  static constexpr std::size_t units = 64;

  struct Block {
    Owned memory;
    /// Declared after the memory, so that it goes first.
    Owned pin;
    /// A bit for each unit that is in use, and those of the slot that starts at each unit.
    std::uint64_t used = 0;
    std::array<std::uint64_t, units> slots{};
  };

  std::size_t block_bytes_;
  std::size_t unit_bytes_;
  std::size_t capacity_;
  std::size_t promised_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace planeflow::detail
