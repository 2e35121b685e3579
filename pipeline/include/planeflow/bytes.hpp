#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <planeflow/detail/cxx20.hpp>

namespace planeflow {

/// The contents of a file, wherever they lie: on a disk, in memory, in an archive or in an object
/// store. They must not change. Any number of threads may call these functions at once.
class Bytes {
 public:
  virtual ~Bytes() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Fills all of `to`, or throws.
  virtual void read(std::size_t offset, std::span<std::byte> to) const = 0;
  /// A hint that these bytes will be read soon. It does not wait for them.
  virtual void will_need(std::size_t /*offset*/, std::size_t /*count*/) const {}
};

/// The memory is not copied, and has to last as long as it is read.
std::shared_ptr<const Bytes> bytes_in(std::span<const std::byte> memory);

}  // namespace planeflow
