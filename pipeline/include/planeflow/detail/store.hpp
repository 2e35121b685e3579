#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>

namespace planeflow::detail {

/// A binding's data as one run of packed bytes, wherever it really is: in memory, behind a
/// function or in a file. Many threads read or write at once, and each byte is written once.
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
  /// takes only whole items and the first one reaches further.
  [[nodiscard]] virtual std::size_t cut(std::size_t /*offset*/, std::size_t limit) const {
    return limit;
  }

  /// These bytes in the caller's memory, if they lie there in one piece.
  [[nodiscard]] virtual std::byte* address(std::size_t /*offset*/, std::size_t /*bytes*/) const {
    return nullptr;
  }

  /// No byte before `offset` will be read again. Must not block.
  virtual void forget_before(std::size_t /*offset*/) {}

  /// Called once, after the whole job has succeeded.
  virtual void commit() {}
};

}  // namespace planeflow::detail
