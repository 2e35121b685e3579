#include "readers/spool.hpp"

#include <algorithm>
#include <cstring>

#include "readers/recent.hpp"

namespace planeflow::datasets {

bool Spool::has_room(std::size_t bytes) {
  return bytes <= Recent::largest_small || disk_has_room(bytes);
}

Spool::Spool(const std::filesystem::path& path, const Plan& plan, Decode decode)
    : Spool(plan.bytes() <= Recent::largest_small || plan.length <= plan.block
                ? SpoolSpace{}
                : own_spool_space(path, plan.bytes()),
            plan, std::move(decode)) {}

Spool::Spool(SpoolSpace space, const Plan& plan, Decode decode)
    : plan_(plan),
      decode_(std::move(decode)),
      blocks_(detail::divide_up(plan.length, plan.block)),
      space_(std::move(space)) {
  if (!space_.file) memory_ = std::make_unique_for_overwrite<std::byte[]>(plan.bytes());
}

std::size_t Spool::length_of(std::size_t block) const {
  return std::min(plan_.block, plan_.length - block * plan_.block);
}

void Spool::read(std::size_t signal, std::size_t first, std::span<std::byte> to) {
  while (!to.empty()) {
    const std::size_t block = first / plan_.block;
    const std::size_t within = first % plan_.block;
    require(block);
    const std::size_t count = std::min(length_of(block) - within, to.size() / plan_.sample_bytes);
    const std::size_t offset =
        (block * plan_.block * plan_.signals + signal * length_of(block) + within) *
        plan_.sample_bytes;
    const std::span part = to.first(count * plan_.sample_bytes);
    if (space_.file) {
      space_.file->read(space_.offset + offset, part);
    } else {
      std::memcpy(part.data(), &memory_[offset], part.size());
    }
    to = to.subspan(part.size());
    first += count;
  }
}

void Spool::decode_all() {
  for (std::size_t block = 0; block < blocks_.size(); ++block) decode(block);
}

void Spool::require(std::size_t block) {
  if (!plan_.in_order) return decode(block);
  for (std::size_t next = decoded_; next <= block; ++next) decode(next);
}

void Spool::decode(std::size_t block) {
  const std::scoped_lock lock(blocks_[block].mutex);
  if (blocks_[block].is_decoded) return;
  const std::size_t offset = block * plan_.block * plan_.signals * plan_.sample_bytes;
  const std::size_t bytes = length_of(block) * plan_.signals * plan_.sample_bytes;
  const auto buffer = space_.file ? std::make_unique_for_overwrite<std::byte[]>(bytes) : nullptr;
  const std::span to(space_.file ? buffer.get() : &memory_[offset], bytes);
  decode_(block * plan_.block, length_of(block), to);
  if (space_.file) space_.file->write(space_.offset + offset, to);
  blocks_[block].is_decoded = true;
  if (!plan_.in_order) return;
  // The decoder and its open file go as soon as they can.
  if (block + 1 == blocks_.size()) decode_ = nullptr;
  decoded_ = block + 1;
}

}  // namespace planeflow::datasets
