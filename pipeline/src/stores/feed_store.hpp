#pragma once

#include <cstddef>

#include <planeflow/memory.hpp>

#include "plan/bindings.hpp"
#include "stores/store.hpp"

namespace planeflow::detail {

/// The items of `produce_until`, in a ring that its function fills ahead of the chunks. The
/// dispatcher's lock guards the counts; one thread fills.
class FeedStore final : public Store {
 public:
  /// A call is offered at most `chunk_items`.
  FeedStore(const BoundData& binding, std::size_t chunk_items);

  /// The items so far, and whether they are all.
  [[nodiscard]] std::size_t items() const { return items_; }
  [[nodiscard]] bool has_ended() const { return ended_; }

  /// The items that the next call can be offered.
  [[nodiscard]] std::size_t room() const;
  /// Without the lock: calls the function, and returns what it has filled.
  std::size_t fill(std::size_t room);
  /// Makes those items known. None are the end.
  void add(std::size_t filled);

  void read(std::size_t offset, std::span<std::byte> to) override;
  [[nodiscard]] std::byte* address(std::size_t offset, std::size_t bytes) const override;
  void for_each_run(std::size_t offset, std::size_t bytes,
                    const std::function<void(const Runs&)>& visit) const override;
  void forget_before(std::size_t offset) override { forgotten_ = offset / item_bytes_; }

 private:
  const BoundData* binding_;
  std::size_t item_bytes_;
  std::size_t chunk_items_;
  std::size_t capacity_;
  Owned ring_;
  std::size_t items_ = 0;
  std::size_t forgotten_ = 0;
  bool ended_ = false;
};

}  // namespace planeflow::detail
