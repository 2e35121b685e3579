// What is behind `PinnedArray` and `Registration`.

#include <planeflow/memory.hpp>

#include "device/device.hpp"

namespace planeflow::detail {

Owned pin_range(const void* data, std::size_t bytes, bool only_read) {
  if (bytes == 0) return nullptr;
  const Devices devices = open_cuda_devices({});
  if (devices.list.empty()) return nullptr;
  Device& device = *devices.list.front();
  auto* start = as_bytes(static_cast<const std::byte*>(data));
  if (device.locate(start, bytes).kind != Location::Kind::pageable) return nullptr;
  try {
    return device.pin(start, bytes, only_read);
  } catch (const EngineError&) {
    if (!only_read) throw;
    return nullptr;
  }
}

Owned map_pinned_pages(std::size_t bytes) {
  Owned memory = map_pages(bytes);
  std::byte* data = memory.get();
  return {data, [memory, pin = pin_range(data, bytes)](std::byte* /*data*/) mutable {
            pin.reset();
            memory.reset();
          }};
}

}  // namespace planeflow::detail
