#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "device/device.hpp"

namespace planeflow::detail {

/// What is behind a `HostPool`. Pinning, unpinning and unmapping may wait for a GPU, so none of
/// them happens under its lock.
class Recycler : public std::enable_shared_from_this<Recycler> {
 public:
  /// `find_device` gives a GPU to pin memory with, or null.
  Recycler(std::size_t budget, std::size_t pinned_budget,
           std::function<std::shared_ptr<Device>()> find_device);

  Owned lend(std::size_t bytes);
  void clear();

  [[nodiscard]] std::size_t kept_bytes() const { return kept_bytes_; }
  [[nodiscard]] std::size_t pinned_bytes() const { return *pinned_bytes_; }

 private:
  struct Block {
    std::size_t bytes = 0;
    Owned memory;
    /// These two are declared in this order so that the budget is given back after the pin has
    /// gone, and the memory after that.
    std::shared_ptr<void> share_of_budget{};
    Owned pin{};
    /// Whether the system has refused to pin it.
    bool stays_pageable = false;
    /// How many loans there had been when it came back.
    std::size_t returned_at = 0;
  };
  /// A block moves between lists, so that taking it back allocates nothing.
  using Blocks = std::list<Block>;

  /// The kept block that suits best, or none.
  Blocks reuse(std::size_t bytes);
  void take_back(Blocks& loan) noexcept;
  void pin(Block& block);
  /// Frees pinned blocks that nobody asks for any more, until `bytes` fit the pinned budget.
  void make_room_to_pin(std::size_t bytes);
  /// Null if they do not fit.
  std::shared_ptr<void> reserve_pinned(std::size_t bytes);
  /// Under the lock.
  void remove(Blocks::iterator block, Blocks& to) noexcept;

  std::size_t budget_;
  std::size_t pinned_budget_;
  std::function<std::shared_ptr<Device>()> find_device_;
  /// Shared with the pinned blocks, which may outlive this.
  std::shared_ptr<std::atomic<std::size_t>> pinned_bytes_;

  std::mutex mutex_;
  /// The one that came back last is first.
  Blocks kept_;
  std::atomic<std::size_t> kept_bytes_ = 0;
  std::size_t loans_ = 0;
};

}  // namespace planeflow::detail
