// `produce` and `consume` deal in whole items, each once. Where the engine does too, their function
// works straight on the slot. Otherwise (items larger than a slot, halos, split planes, in_order)
// the items pass through blocks of pageable memory, whose number the job's chunk window bounds.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include <planeflow/memory.hpp>

#include "schedule/isolate.hpp"
#include "sizes.hpp"
#include "staging/stores.hpp"

namespace planeflow::detail {
namespace {

/// Calls the binding's function on the items that make up these bytes.
void call(const BoundData& binding, std::size_t offset, std::size_t bytes, const std::byte* data) {
  const std::size_t first = binding.layout.items_from(offset);
  const std::size_t count = binding.layout.items_from(offset + bytes) - first;
  isolate([&] {
    binding.spec.callback(first, binding.layout.items(first, count, const_cast<std::byte*>(data)));
  });
}

class DirectStore final : public Store {
 public:
  explicit DirectStore(const BoundData& binding) : binding_(&binding) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    call(*binding_, offset, to.size(), to.data());
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    call(*binding_, offset, from.size(), from.data());
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    const Layout& layout = binding_->layout;
    if (limit >= layout.total_bytes()) return limit;
    const std::size_t item = layout.item_at(limit);
    return layout.offset(layout.offset(item) > offset ? item : item + 1);
  }

 private:
  const BoundData* binding_;
};

class BlockStore final : public Store {
 public:
  explicit BlockStore(const BoundData& binding) : binding_(&binding) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_block(offset, to.size(), [&](Block& block, std::size_t at, std::size_t bytes) {
      produce(block);
      std::memcpy(to.data() + (at - offset), block.data.data() + (at - block.begin), bytes);
    });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_block(offset, from.size(), [&](Block& block, std::size_t at, std::size_t bytes) {
      std::memcpy(block.data.data() + (at - block.begin), from.data() + (at - offset), bytes);
      deliver(block, bytes);
    });
  }

  void forget_before(std::size_t offset) override { forgotten_ = offset; }

 private:
  /// A block holds the items that start within one stretch of this many bytes.
  static constexpr std::size_t stretch = MiB;

  struct Block {
    std::size_t begin = 0;
    std::size_t end = 0;
    HostArray<std::byte> data;
    /// Held while it is produced.
    std::mutex producing;
    std::atomic<std::size_t> filled = 0;

    [[nodiscard]] bool full() const { return filled == end - begin; }
  };

  template <class Visit>
  void for_each_block(std::size_t offset, std::size_t bytes, const Visit& visit) {
    for (const std::size_t end = offset + bytes; offset < end;) {
      Block& block = block_at(offset);
      // A consumed block is gone after the visit.
      const std::size_t stop = std::min(end, block.end);
      visit(block, offset, stop - offset);
      offset = stop;
    }
  }

  Block& block_at(std::size_t offset) {
    const Layout& layout = binding_->layout;
    const std::size_t floor = round_down(layout.offset(layout.item_at(offset)), stretch);
    const std::size_t begin = layout.offset(layout.items_from(floor));
    const std::scoped_lock lock(mutex_);
    while (!blocks_.empty() && blocks_.begin()->second.end <= forgotten_) recycle(blocks_.begin());
    if (const auto found = blocks_.find(begin); found != blocks_.end()) return found->second;

    const std::size_t end = layout.offset(layout.items_from(floor + stretch));
    HostArray<std::byte> data;
    if (!spare_.empty()) {
      data = std::move(spare_.back());
      spare_.pop_back();
    }
    if (data.size() < end - begin) data = HostArray<std::byte>(round_up(end - begin, 64 * KiB));
    Block& block = blocks_[begin];
    block.begin = begin;
    block.end = end;
    block.data = std::move(data);
    return block;
  }

  void recycle(std::map<std::size_t, Block>::iterator block) {
    spare_.push_back(std::move(block->second.data));
    blocks_.erase(block);
  }

  /// After one call has thrown there are no more, so that none is repeated or out of order.
  void call_once_more(const Block& block) {
    try {
      if (const std::scoped_lock lock(mutex_); failure_) std::rethrow_exception(failure_);
      call(*binding_, block.begin, block.end - block.begin, block.data.data());
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      throw;
    }
  }

  void produce(Block& wanted) {
    const bool in_order = binding_->spec.in_order;
    while (!wanted.full()) {
      const std::scoped_lock turn(in_order ? turn_ : wanted.producing);
      if (wanted.full()) break;
      // In order, a reader that is early makes the blocks before its own, so that it waits for no
      // task that may not have a thread yet.
      Block& block = in_order ? block_at(next_) : wanted;
      call_once_more(block);
      if (in_order) next_ = block.end;
      block.filled = block.end - block.begin;
    }
  }

  /// In order, whoever completes the block that is due also delivers those that wait behind it.
  void deliver(Block& written, std::size_t bytes) {
    const bool in_order = binding_->spec.in_order;
    std::unique_lock lock(mutex_);
    written.filled += bytes;
    if (in_order && written.begin != next_) return;
    for (auto due = blocks_.find(written.begin); due != blocks_.end() && due->second.full();) {
      lock.unlock();
      call_once_more(due->second);
      lock.lock();
      next_ = due->second.end;
      recycle(due);
      due = in_order ? blocks_.find(next_) : blocks_.end();
    }
  }

  const BoundData* binding_;
  /// Guards the members below. Never held during a call.
  std::mutex mutex_;
  std::map<std::size_t, Block> blocks_;
  std::vector<HostArray<std::byte>> spare_;
  std::exception_ptr failure_;
  /// In order: where the next call starts. A producer guards it with `turn_` instead.
  std::size_t next_ = 0;
  std::mutex turn_;
  std::atomic<std::size_t> forgotten_ = 0;
};

}  // namespace

std::unique_ptr<Store> callback_store(const BoundData& binding, StoreUse use) {
  if (use.whole_items && !binding.spec.in_order) return std::make_unique<DirectStore>(binding);
  return std::make_unique<BlockStore>(binding);
}

}  // namespace planeflow::detail
