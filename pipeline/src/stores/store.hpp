#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>

#include "device/device.hpp"

namespace planeflow::detail {

/// A binding's data as one run of packed bytes, wherever it really is: in memory, or behind a
/// source or a sink. Many threads read or write at once, and each byte is written once.
class Store {
 public:
  virtual ~Store() = default;

  /// The store of an input has `read`, and that of an output has `write`.
  virtual void read(std::size_t /*offset*/, std::span<std::byte> /*to*/) {
    throw std::logic_error("planeflow read from an output");
  }
  virtual void write(std::size_t /*offset*/, std::span<const std::byte> /*from*/) {
    throw std::logic_error("planeflow wrote to an input");
  }

  /// Where a copy that starts at `offset` should end. That is at most `limit`, unless the store
  /// takes only whole items or elements and the first one reaches further.
  [[nodiscard]] virtual std::size_t cut(std::size_t /*offset*/, std::size_t limit) const {
    return limit;
  }

  /// These bytes in the caller's memory, if they lie there in one piece.
  [[nodiscard]] virtual std::byte* address(std::size_t /*offset*/, std::size_t /*bytes*/) const {
    return nullptr;
  }

  /// Visits these bytes where they lie, in order. Only for a store of memory.
  virtual void for_each_run(std::size_t /*offset*/, std::size_t /*bytes*/,
                            const std::function<void(const Runs&)>& /*visit*/) const {
    throw std::logic_error("planeflow took a source or a sink for memory");
  }

  /// The store that this one's regions or windows are cut from.
  [[nodiscard]] virtual Store* whole() { return nullptr; }

  /// Shows these bytes to the binding's inspector, where they are used without a `read`.
  virtual void inspect(std::size_t /*offset*/, std::size_t /*bytes*/) {}

  /// No byte before `offset` will be read again. Must not block.
  virtual void forget_before(std::size_t /*offset*/) {}

  /// After a read or a write: how many more errands it has. An errand is work that no slot waits
  /// for, such as producing an item ahead. Each gets a task, which calls `run_errand`.
  virtual std::size_t take_errands() { return 0; }
  virtual void run_errand() {}

  /// Called once, after the whole job has succeeded.
  virtual void commit() {}
};

/// A `cut` between elements.
constexpr std::size_t cut_between(std::size_t element_bytes, std::size_t offset,
                                  std::size_t limit) {
  const std::size_t below = limit / element_bytes * element_bytes;
  return below > offset ? below : below + element_bytes;
}

}  // namespace planeflow::detail
