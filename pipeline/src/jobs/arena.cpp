#include "jobs/arena.hpp"

#include <algorithm>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {

void Arena::reset(std::size_t bytes) {
  pieces_.clear();
  for (Block& block : blocks_) block.used = 0;
  if (bytes == 0) return;
  const auto reserved = block_with_room(bytes);
  std::iter_swap(blocks_.begin(), reserved);
}

std::byte* Arena::take(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  bytes = round_up(bytes, buffer_alignment);
  Block& block = *block_with_room(bytes);
  std::byte* piece = block.memory.get() + block.used;
  block.used += bytes;
  pieces_.push_back({piece, bytes});
  return piece;
}

void Arena::give_back(const void* piece) {
  const auto found = std::ranges::find(pieces_, piece, &Piece::data);
  if (found == pieces_.end()) return;
  for (Block& block : blocks_) {
    if (block.used >= found->bytes && block.memory.get() + block.used - found->bytes == piece) {
      block.used -= found->bytes;
    }
  }
  pieces_.erase(found);
}

void Arena::clear() {
  if (!blocks_.empty()) quiesce_();
  blocks_.clear();
}

std::size_t Arena::capacity() const {
  std::size_t sum = 0;
  for (const Block& block : blocks_) sum += block.bytes;
  return sum;
}

std::vector<Arena::Block>::iterator Arena::block_with_room(std::size_t bytes) {
  const auto found =
      std::ranges::find_if(blocks_, [bytes](const Block& b) { return b.bytes - b.used >= bytes; });
  if (found != blocks_.end()) return found;
  // What this chunk has not needed is too small, and the new block can serve its users too.
  const auto idle = [](const Block& block) { return block.used == 0; };
  if (std::ranges::any_of(blocks_, idle)) {
    quiesce_();
    std::erase_if(blocks_, idle);
  }
  return blocks_.insert(blocks_.end(), {allocate_(bytes), bytes});
}

}  // namespace planeflow::detail
