#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "device/device.hpp"

namespace planeflow::detail {

/// The registrations that a pipeline makes for its jobs. Jobs that bind the same memory share one,
/// so that the first to end does not unpin it under the others.
class Pins {
 public:
  struct Hold {
    Location location;
    /// Set if planeflow made the registration. It lasts while a copy of this lives.
    std::shared_ptr<void> share;
  };

  /// Pins the range unless it is pinned already. If that is refused, it stays pageable.
  Hold acquire(Device& device, std::byte* data, std::size_t bytes, bool only_read);

 private:
  struct Entry {
    std::byte* data;
    std::size_t bytes;
    Owned pin;
    std::size_t holders;
  };

  /// Held across device calls, which is safe because no callback takes it.
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace planeflow::detail
