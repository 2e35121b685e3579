#include "schedule/pins.hpp"

#include <algorithm>
#include <functional>

namespace planeflow::detail {

Pins::Hold Pins::acquire(Device& device, std::byte* data, std::size_t bytes, bool only_read) {
  std::unique_lock lock(mutex_);
  Location location = device.locate(data, bytes);
  auto entry = std::ranges::find_if(entries_, [&](const Entry& other) {
    return std::less_equal<>()(other.data, data) &&
           std::less_equal<>()(data + bytes, other.data + other.bytes);
  });
  if (entry == entries_.end()) {
    if (location.kind != Location::Kind::pageable) return {location, nullptr};
    try {
      Owned pin = device.pin(data, bytes, only_read);
      location = device.locate(data, bytes);
      entry = entries_.insert(entries_.end(), {data, bytes, std::move(pin), 0});
    } catch (const EngineError&) {
      // Partly pinned already, or a file's mapping: staging serves them all.
      return {};
    }
  }
  ++entry->holders;
  lock.unlock();
  // If this cannot be allocated, it calls the deleter at once.
  return {location, std::shared_ptr<void>(data, [this, entry](void* /*data*/) {
            const std::scoped_lock release(mutex_);
            if (--entry->holders == 0) entries_.erase(entry);
          })};
}

}  // namespace planeflow::detail
