#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/memory.hpp>

namespace planeflow::detail {

class Dispatcher;

/// The memory behind a `Resident`.
struct ResidentData {
  /// Tells the pipeline that made it from any other.
  std::weak_ptr<Dispatcher> owner;
  /// Empty if the back end is `cuda`.
  HostArray<std::byte> on_host;
  /// For each of the pipeline's devices.
  std::vector<Owned> on_devices;
};

}  // namespace planeflow::detail
