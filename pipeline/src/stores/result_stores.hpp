#pragma once

// Results that have to be taken in chunk order.

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "stores/delivery.hpp"
#include "stores/stores.hpp"

namespace planeflow::detail {

using TakeItems = std::function<void(const std::byte* items, std::size_t count)>;

/// Very many items of one length, whose runs are passed to `take` in order, however they are
/// written.
std::unique_ptr<Store> ordered_store(DType dtype, std::size_t length, TakeItems take,
                                     const StoreUse& use);

/// The elements that a job appends, from the first of them on.
class AppendStore final : public Store {
 public:
  AppendStore(const BoundData& binding, StoreUse use);

  /// The offset for a chunk's `count` elements, for which it had room for `capacity`. Called in
  /// chunk order. Throws if they are too many for that, or for the caller's range.
  std::size_t claim(std::size_t count, std::size_t capacity);
  /// `claim` and `write` in one, from any thread and in any order of chunks.
  void add(std::size_t chunk, const std::byte* elements, std::size_t count, std::size_t capacity);
  [[nodiscard]] std::size_t claimed_bytes() const { return claimed_; }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    target_->write(offset, from);
  }
  [[nodiscard]] std::size_t cut(std::size_t offset, std::size_t limit) const override {
    return target_->cut(offset, limit);
  }
  void for_each_run(std::size_t offset, std::size_t bytes,
                    const std::function<void(const Runs&)>& visit) const override {
    target_->for_each_run(offset, bytes, visit);
  }
  void commit() override;

 private:
  const BoundData* binding_;
  std::unique_ptr<Store> target_;
  std::size_t claimed_ = 0;
  Delivery by_chunk_;
};

}  // namespace planeflow::detail
