// A `Sink` as a store. It reads straight from the slot whatever it can take as it comes. The parts
// of an item that it wants whole, and items whose turn has not come, wait in pageable memory, which
// the job's window of chunks bounds. Large items are then delivered by errands, which hold no slot.

#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include <planeflow/memory.hpp>

#include "base/engine_error.hpp"
#include "base/isolate.hpp"
#include "stores/copy.hpp"
#include "stores/delivery.hpp"
#include "stores/stores.hpp"

namespace planeflow {

void Sink::write_items(std::size_t first_item, std::size_t count, std::span<const std::byte> from) {
  for (std::size_t item = first_item; item < first_item + count; ++item) {
    const std::size_t bytes = lengths()[item] * dtype().bytes;
    write(item, 0, from.first(bytes));
    from = from.subspan(bytes);
  }
}

namespace detail {
namespace {

class SinkStore final : public Store {
 public:
  SinkStore(std::shared_ptr<Sink> sink, const StoreUse& use)
      : sink_(std::move(sink)),
        layout_(sink_->lengths(), sink_->dtype().bytes),
        takes_parts_(sink_->access() == Access::any_part &&
                     layout_.element_bytes() <= use.largest_copy),
        items_fit_(use.slots_suit(layout_.longest_bytes())),
        most_errands_(sink_->access() == Access::whole_items && !items_fit_
                          ? use.errand_items(layout_.longest_bytes())
                          : 0),
        buffers_(use.large && most_errands_ > 0 ? Destination::streamed : Destination::cached),
        delivery_(sink_->access() == Access::in_order,
                  [this](std::size_t first, const Delivery::Parcel& items) {
                    sink_->write_items(first, items.count, items.bytes);
                  }) {}

  void write(std::size_t offset, std::span<const std::byte> from) override {
    isolate([&] {
      layout_.walk(
          offset, from.size(),
          [&](std::size_t item, std::size_t at, std::size_t done, std::size_t size) {
            if (!takes_parts_) return gather(item, at, from.subspan(done, size));
            sink_->write(item, at / layout_.element_bytes(), from.subspan(done, size));
          },
          [&](std::size_t first, std::size_t count, std::size_t done, std::size_t size) {
            delivery_.deliver(first, {count, from.subspan(done, size), {}});
          });
    });
  }

  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    if (takes_parts_) return cut_between(layout_.element_bytes(), offset, limit);
    return items_fit_ ? cut_between(layout_, offset, limit) : limit;
  }

  std::size_t take_errands() override {
    if (most_errands_ == 0) return 0;
    const std::scoped_lock lock(mutex_);
    return std::exchange(new_errands_, 0);
  }

  void run_errand() override {
    std::unique_lock lock(mutex_);
    WholeItem whole = std::move(whole_items_.front());
    whole_items_.pop_front();
    lock.unlock();
    isolate([&] { delivery_.deliver(whole.item, std::move(whole.parcel)); });
    lock.lock();
    --errands_;
  }

  void commit() override {
    while (!whole_items_.empty()) run_errand();
    if (!gathering_.empty() || delivery_.has_waiting()) {
      refuse_argument("the regions of an output overlap, and leave a part of it unwritten");
    }
    isolate([this] {
      // Empty items go with their neighbours' bytes, so a job without bytes has delivered none.
      if (layout_.total_bytes() == 0 && layout_.count() > 0) {
        sink_->write_items(0, layout_.count(), {});
      }
      sink_->commit();
    });
  }

 private:
  struct Gathering {
    HostArray<std::byte> buffer;
    std::size_t filled = 0;
  };

  struct WholeItem {
    std::size_t item = 0;
    Delivery::Parcel parcel;
  };

  void gather(std::size_t item, std::size_t at, std::span<const std::byte> part) {
    const std::size_t bytes = layout_.item_bytes(item);
    std::unique_lock lock(mutex_);
    Gathering& so_far = gathering_[item];
    if (so_far.buffer.empty()) so_far.buffer = delivery_.take_buffer(bytes);
    lock.unlock();
    copy_bytes(so_far.buffer.data() + at, part.data(), part.size(), buffers_);
    finish_copies();
    lock.lock();
    so_far.filled += part.size();
    if (so_far.filled < bytes) return;
    Delivery::Parcel whole{1, {so_far.buffer.data(), bytes}, std::move(so_far.buffer)};
    gathering_.erase(item);
    if (errands_ < most_errands_) {
      whole_items_.push_back({item, std::move(whole)});
      ++errands_;
      ++new_errands_;
      return;
    }
    lock.unlock();
    delivery_.deliver(item, std::move(whole));
  }

  std::shared_ptr<Sink> sink_;
  Layout layout_;
  bool takes_parts_;
  bool items_fit_;
  /// Beyond so many, the thread that completes an item delivers it, and so holds the job up.
  std::size_t most_errands_;
  Destination buffers_;
  Delivery delivery_;

  /// Never held during a call or a copy.
  std::mutex mutex_;
  std::map<std::size_t, Gathering> gathering_;
  std::list<WholeItem> whole_items_;
  /// Those that have not ended, and those that have not been taken.
  std::size_t errands_ = 0;
  std::size_t new_errands_ = 0;
};

}  // namespace

std::unique_ptr<Store> sink_store(std::shared_ptr<Sink> sink, StoreUse use) {
  return std::make_unique<SinkStore>(std::move(sink), use);
}

}  // namespace detail
}  // namespace planeflow
