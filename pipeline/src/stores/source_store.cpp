// A `Source` as a store. Where it takes the engine's reads as they come, it fills the slot itself.
// Otherwise (whole items that are larger than a slot or needed twice, or calls in order) its items
// pass through blocks of pageable memory, whose number the job's window of chunks bounds. The
// slots hold too few large items to keep all threads busy, so more blocks are made ahead of them.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include <planeflow/memory.hpp>

#include "base/isolate.hpp"
#include "stores/copy.hpp"
#include "stores/stores.hpp"

namespace planeflow {

void Source::read_items(std::size_t first_item, std::size_t count, std::span<std::byte> to) {
  for (std::size_t item = first_item; item < first_item + count; ++item) {
    const std::size_t bytes = lengths()[item] * dtype().bytes;
    read(item, 0, to.first(bytes));
    to = to.subspan(bytes);
  }
}

namespace detail {
namespace {

class SourceStore : public Store {
 public:
  SourceStore(std::shared_ptr<Source> source, bool whole_items)
      : source_(std::move(source)),
        layout_(source_->lengths(), source_->dtype().bytes),
        whole_items_(whole_items) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    isolate([&] {
      layout_.walk(
          offset, to.size(),
          [&](std::size_t item, std::size_t at, std::size_t done, std::size_t size) {
            source_->read(item, at / layout_.element_bytes(), to.subspan(done, size));
          },
          [&](std::size_t first, std::size_t count, std::size_t done, std::size_t size) {
            source_->read_items(first, count, to.subspan(done, size));
          });
    });
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return whole_items_ ? cut_between(layout_, offset, limit)
                        : cut_between(layout_.element_bytes(), offset, limit);
  }

  void forget_before(std::size_t offset) override {
    if (offset < layout_.total_bytes()) {
      source_->forget_before(layout_.items_from(layout_.offset(layout_.item_at(offset))));
    }
  }

  // Empty items go with their neighbours' bytes, so a job without bytes has not asked for any.
  void commit() override {
    if (layout_.total_bytes() > 0 || layout_.count() == 0) return;
    isolate([this] { source_->read_items(0, layout_.count(), {}); });
  }

 protected:
  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  std::shared_ptr<Source> source_;
  Layout layout_;
  bool whole_items_;
};

class BufferedSourceStore final : public SourceStore {
 public:
  BufferedSourceStore(const std::shared_ptr<Source>& source, const StoreUse& use)
      : SourceStore(source, true),
        in_order_(source->access() == Access::in_order),
        stretch_(std::max<std::size_t>(use.read_ahead, 1)),
        unit_(use.unit(layout().element_bytes())),
        lead_(in_order_ ? 0
                        : use.errand_items(layout().longest_bytes()) * layout().longest_bytes()),
        slots_(use.slots()) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    while (!to.empty()) {
      const Block& block = full_block_at(offset);
      const std::size_t bytes = std::min(to.size(), block.end - offset);
      copy_bytes(to.data(), block.data.data() + (offset - block.begin), bytes, slots_);
      offset += bytes;
      to = to.subspan(bytes);
    }
    finish_copies();
  }

  std::size_t take_errands() override {
    if (lead_ == 0) return 0;
    const std::scoped_lock lock(mutex_);
    const std::size_t wanted = divide_up(room_ahead(), layout().longest_bytes());
    return wanted > errands_ ? wanted - std::exchange(errands_, wanted) : 0;
  }

  void run_errand() override {
    Guard lock(mutex_);
    --errands_;
    if (Block* block = block_ahead()) produce(*block, lock);
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return cut_between(unit_, offset, limit);
  }

  void forget_before(std::size_t offset) override { forgotten_ = offset; }

 private:
  /// The items that start within one stretch of bytes.
  struct Block {
    std::size_t begin = 0;
    std::size_t end = 0;
    HostArray<std::byte> data;
    enum class State { empty, filling, full } state = State::empty;
  };
  using Guard = std::unique_lock<std::mutex>;

  // All but the last of these are called with the mutex held.

  Block& block_at(std::size_t offset) {
    const Layout& items = layout();
    const std::size_t floor = round_down(items.offset(items.item_at(offset)), stretch_);
    const std::size_t begin = items.offset(items.items_from(floor));
    while (!blocks_.empty() && blocks_.begin()->second.end <= forgotten_ &&
           blocks_.begin()->second.state == Block::State::full) {
      spare_.push_back(std::move(blocks_.begin()->second.data));
      blocks_.erase(blocks_.begin());
    }
    if (const auto found = blocks_.find(begin); found != blocks_.end()) return found->second;

    const std::size_t end = items.offset(items.items_from(floor + stretch_));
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

  /// How much more may be made before anybody asks for it.
  [[nodiscard]] std::size_t room_ahead() const {
    const std::size_t limit = std::min(asked_ + lead_, layout().total_bytes());
    return limit - std::min(limit, std::max(next_, asked_));
  }

  /// The first block that nobody has asked for or begun, or null.
  Block* block_ahead() {
    if (room_ahead() == 0 || failure_) return nullptr;
    Block& block = block_at(std::max(next_, asked_));
    next_ = block.end;
    return &block;
  }

  void produce(Block& block, Guard& lock) {
    block.state = Block::State::filling;
    lock.unlock();
    std::exception_ptr failure;
    try {
      SourceStore::read(block.begin, {block.data.data(), block.end - block.begin});
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    changed_.notify_all();
    if (failure) std::rethrow_exception(failure_ = failure);
    block.state = Block::State::full;
    if (in_order_) next_ = block.end;
  }

  /// A reader never waits for a task that may not have a thread yet. In order, one that is early
  /// makes the blocks before its own. Otherwise one that would wait makes a later block.
  const Block& full_block_at(std::size_t offset) {
    Guard lock(mutex_);
    Block& wanted = block_at(offset);
    asked_ = std::max(asked_, wanted.end);
    while (wanted.state != Block::State::full) {
      // After one call has thrown there are no more, so that none is repeated or out of order.
      if (failure_) std::rethrow_exception(failure_);
      Block* block = in_order_ ? &block_at(next_) : &wanted;
      if (block->state != Block::State::empty) block = block_ahead();
      block != nullptr ? produce(*block, lock) : changed_.wait(lock);
    }
    return wanted;
  }

  bool in_order_;
  std::size_t stretch_;
  /// Reads are multiples of this, for an inspector's sake.
  std::size_t unit_;
  /// How far blocks may be made past the last that has been asked for.
  std::size_t lead_;
  Destination slots_;
  std::atomic<std::size_t> forgotten_ = 0;

  /// Guards the members below. Never held during a call or a copy.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::size_t, Block> blocks_;
  std::vector<HostArray<std::byte>> spare_;
  std::exception_ptr failure_;
  /// The end of the furthest block that a reader has asked for.
  std::size_t asked_ = 0;
  /// Where the next block starts that is made in order, or ahead.
  std::size_t next_ = 0;
  /// Those that have been taken, and have not begun.
  std::size_t errands_ = 0;
};

}  // namespace

std::unique_ptr<Store> source_store(std::shared_ptr<Source> source, StoreUse use) {
  const std::size_t element_bytes = source->dtype().bytes;
  const bool items_fit = use.slots_suit(source->lengths().longest() * element_bytes);
  if (source->access() == Access::any_part && element_bytes <= use.largest_copy) {
    return std::make_unique<SourceStore>(std::move(source), false);
  }
  if (source->access() == Access::whole_items && use.each_item_once && items_fit) {
    return std::make_unique<SourceStore>(std::move(source), true);
  }
  return std::make_unique<BufferedSourceStore>(source, use);
}

}  // namespace detail
}  // namespace planeflow
