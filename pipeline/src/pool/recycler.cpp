#include "pool/recycler.hpp"

#include <iterator>
#include <utility>

namespace planeflow::detail {
namespace {

/// Bounds the search for a block, and the mappings that tiny arrays leave behind.
constexpr std::size_t most_kept_blocks = 1024;
/// A pinned block makes way for another only after it has sat out so many loans. Pinning costs more
/// than staging once, so blocks that are lent by turns must not take the budget from each other.
constexpr std::size_t loans_until_unwanted = 16;

}  // namespace

Recycler::Recycler(std::size_t budget, std::size_t pinned_budget,
                   std::function<std::shared_ptr<Device>()> find_device)
    : budget_(budget),
      pinned_budget_(pinned_budget),
      find_device_(std::move(find_device)),
      pinned_bytes_(std::make_shared<std::atomic<std::size_t>>(0)) {}

Owned Recycler::lend(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  Blocks loan = reuse(bytes);
  if (loan.empty()) {
    loan.push_back({bytes, map_pages(bytes)});
  } else {
    pin(loan.front());
  }
  std::byte* data = loan.front().memory.get();
  return {data, [pool = weak_from_this(),
                 lent = std::make_shared<Blocks>(std::move(loan))](std::byte* /*data*/) {
            if (const auto recycler = pool.lock()) recycler->take_back(*lent);
            lent->clear();
          }};
}

void Recycler::clear() {
  Blocks freed;
  const std::scoped_lock lock(mutex_);
  freed.swap(kept_);
  kept_bytes_ = 0;
}

void Recycler::remove(Blocks::iterator block, Blocks& to) noexcept {
  kept_bytes_ -= block->bytes;
  to.splice(to.end(), kept_, block);
}

Recycler::Blocks Recycler::reuse(std::size_t bytes) {
  const auto rank = [](const Block& block) { return std::pair(!block.pin, block.bytes); };
  Blocks loan;
  const std::scoped_lock lock(mutex_);
  ++loans_;
  auto best = kept_.end();
  for (auto block = kept_.begin(); block != kept_.end(); ++block) {
    // A small array that is kept for long must not hold on to a large block.
    if (block->bytes < bytes || block->bytes - bytes > bytes) continue;
    if (best == kept_.end() || rank(*block) < rank(*best)) best = block;
  }
  if (best != kept_.end()) remove(best, loan);
  return loan;
}

void Recycler::take_back(Blocks& loan) noexcept {
  const std::size_t bytes = loan.front().bytes;
  if (bytes > budget_) return;
  Blocks freed;
  const std::scoped_lock lock(mutex_);
  while (kept_bytes_ > budget_ - bytes || kept_.size() >= most_kept_blocks) {
    remove(std::prev(kept_.end()), freed);
  }
  loan.front().returned_at = loans_;
  kept_.splice(kept_.begin(), loan);
  kept_bytes_ += bytes;
}

void Recycler::pin(Block& block) {
  if (block.pin || block.stays_pageable || block.bytes > pinned_budget_) return;
  make_room_to_pin(block.bytes);
  std::shared_ptr<void> share = reserve_pinned(block.bytes);
  const std::shared_ptr<Device> device = share ? find_device_() : nullptr;
  if (!device) return;
  try {
    block.pin = device->pin(block.memory.get(), block.bytes, false);
    block.share_of_budget = std::move(share);
  } catch (const EngineError&) {
    // Jobs stage it, as they do any other memory.
    block.stays_pageable = true;
  }
}

void Recycler::make_room_to_pin(std::size_t bytes) {
  Blocks freed;
  const std::scoped_lock lock(mutex_);
  std::size_t pinned = *pinned_bytes_;
  for (auto next = kept_.begin(); next != kept_.end() && pinned > pinned_budget_ - bytes;) {
    const auto block = next++;
    if (!block->pin || loans_ - block->returned_at <= loans_until_unwanted) continue;
    pinned -= block->bytes;
    remove(block, freed);
  }
}

std::shared_ptr<void> Recycler::reserve_pinned(std::size_t bytes) {
  std::size_t pinned = *pinned_bytes_;
  do {
    if (pinned > pinned_budget_ - bytes) return nullptr;
  } while (!pinned_bytes_->compare_exchange_weak(pinned, pinned + bytes));
  // If this cannot be allocated, it calls the deleter at once.
  return {pinned_bytes_.get(),
          [count = pinned_bytes_, bytes](void* /*count*/) { *count -= bytes; }};
}

}  // namespace planeflow::detail
