#include "stores/feed_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/engine_error.hpp"
#include "base/isolate.hpp"

namespace planeflow::detail {
namespace {

/// Enough for the function to go on while earlier chunks are on their way.
constexpr std::size_t chunks_in_ring = 8;

}  // namespace

FeedStore::FeedStore(const BoundData& binding, std::size_t chunk_items)
    : binding_(&binding),
      item_bytes_(binding.layout.longest_bytes()),
      chunk_items_(chunk_items),
      capacity_(chunks_in_ring * chunk_items + binding.spec.halo.before + binding.spec.halo.after),
      ring_(map_pages(checked_product(capacity_, item_bytes_))) {}

std::size_t FeedStore::room() const {
  return std::min(
      {chunk_items_, capacity_ - items_ % capacity_, capacity_ - (items_ - forgotten_)});
}

std::size_t FeedStore::fill(std::size_t room) {
  std::byte* data = ring_.get() + items_ % capacity_ * item_bytes_;
  std::size_t filled = 0;
  isolate([&] {
    filled = binding_->place<place::Endless>()->fill(items_, binding_->layout.items(0, room, data));
  });
  if (filled > room) {
    refuse_argument(fmt::format("produce_until was offered {} items, but says that it filled {}",
                                room, static_cast<std::ptrdiff_t>(filled)));
  }
  return filled;
}

void FeedStore::add(std::size_t filled) {
  items_ += filled;
  ended_ = filled == 0;
}

void FeedStore::read(std::size_t offset, std::span<std::byte> to) {
  for_each_run(offset, to.size(), [&to](const Runs& run) {
    std::memcpy(to.data(), run.data, run.width);
    to = to.subspan(run.width);
  });
}

std::byte* FeedStore::address(std::size_t offset, std::size_t bytes) const {
  const std::size_t size = capacity_ * item_bytes_;
  return offset % size + bytes <= size ? ring_.get() + offset % size : nullptr;
}

void FeedStore::for_each_run(std::size_t offset, std::size_t bytes,
                             const std::function<void(const Runs&)>& visit) const {
  const std::size_t size = capacity_ * item_bytes_;
  const std::size_t before_end = std::min(bytes, size - offset % size);
  visit({ring_.get() + offset % size, before_end});
  if (before_end < bytes) visit({ring_.get(), bytes - before_end});
}

}  // namespace planeflow::detail
