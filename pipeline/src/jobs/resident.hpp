#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <planeflow/memory.hpp>

namespace planeflow::detail {

class Dispatcher;

/// The memory behind a `Resident`. Its bindings refer to the first device's copy, or without a
/// device to the host's.
struct ResidentData {
  /// Tells the pipeline that made it from any other.
  std::weak_ptr<Dispatcher> owner;
  std::size_t bytes = 0;
  /// For each of the pipeline's devices.
  std::vector<Owned> on_devices;
  /// Empty until a job on the host needs it.
  HostArray<std::byte> on_host;
  std::mutex downloading;

  /// Whether an address lies in the first device's copy.
  [[nodiscard]] bool holds(const std::byte* address) const {
    const std::byte* first = on_devices.front().get();
    return std::less_equal()(first, address) && std::less()(address, first + bytes);
  }
};

}  // namespace planeflow::detail
