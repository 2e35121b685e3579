#include "schedule/ring.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// A shallow ring stalls the link, so a small budget gets small blocks rather than few.
constexpr std::size_t fewest_blocks = 8;
constexpr std::size_t most_blocks = 64;

}  // namespace

Ring::Ring(std::size_t budget, std::size_t largest_block)
    : block_bytes_(std::clamp(std::bit_floor(budget / fewest_blocks), page_bytes, largest_block)),
      unit_bytes_(block_bytes_ / units),
      capacity_(std::min(budget / block_bytes_, most_blocks)) {
  // So that `add` cannot fail.
  blocks_.reserve(capacity_);
}

std::size_t Ring::room_for(std::size_t bytes) const {
  return block_bytes_ / (units / std::clamp<std::size_t>(divide_up(bytes, unit_bytes_), 1, units));
}

bool Ring::wants_block(std::size_t wanted_bytes) const {
  return promised_ < std::min(divide_up(wanted_bytes, block_bytes_), capacity_);
}

void Ring::add(Owned memory, Owned pin) { blocks_.push_back({std::move(memory), std::move(pin)}); }

std::byte* Ring::take(std::size_t bytes, std::size_t reach) {
  const std::size_t count = divide_up(bytes, unit_bytes_);
  const std::uint64_t run = ~std::uint64_t{0} >> (units - count);
  for (Block& block :
       std::span(blocks_).first(std::min(blocks_.size(), divide_up(reach, block_bytes_)))) {
    for (auto start = static_cast<std::size_t>(std::countr_one(block.used)); start + count <= units;
         ++start) {
      if ((block.used & run << start) != 0) continue;
      block.used |= block.slots.at(start) = run << start;
      return block.memory.get() + start * unit_bytes_;
    }
  }
  return nullptr;
}

void Ring::release(const std::byte* slot) {
  for (Block& block : blocks_) {
    const std::byte* data = block.memory.get();
    if (std::less<>()(slot, data) || !std::less<>()(slot, data + block_bytes_)) continue;
    block.used &= ~block.slots.at(static_cast<std::size_t>(slot - data) / unit_bytes_);
  }
}

}  // namespace planeflow::detail
