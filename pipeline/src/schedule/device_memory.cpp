#include "schedule/device_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// The rest is for what stages allocate themselves, such as FFT plans.
std::size_t share_of_free(Device& device) { return device.free_bytes() / 10 * 8; }

}  // namespace

DeviceMemory::DeviceMemory(std::shared_ptr<Device> device, std::optional<std::size_t> budget)
    : device_(std::move(device)), budget_(budget ? *budget : share_of_free(*device_)) {}

Owned DeviceMemory::allocate(std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (bytes > budget_ - held_) {
      throw EngineError(
          Error::Kind::out_of_memory,
          fmt::format("{} ({} bytes) more of device memory is needed, but only {} ({} "
                      "bytes) of device_budget is left; scratch is set aside only "
                      "if JobOptions::scratch_bytes_per_item declares it",
                      rounded_size(bytes), bytes, rounded_size(budget_ - held_), budget_ - held_));
    }
    held_ += bytes;
    peak_ = std::max(peak_, held_);
  }
  Owned memory;
  try {
    memory = device_->allocate(bytes);
  } catch (...) {
    release(bytes);
    throw;
  }
  std::byte* data = memory.get();
  return {data, [self = shared_from_this(), memory = std::move(memory), bytes](std::byte*) mutable {
            memory.reset();
            self->release(bytes);
          }};
}

std::size_t DeviceMemory::reachable() const {
  const std::size_t spare = share_of_free(*device_);
  return std::min(budget_, held() + spare);
}

std::size_t DeviceMemory::held() const {
  const std::scoped_lock lock(mutex_);
  return held_;
}

std::size_t DeviceMemory::peak() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

void DeviceMemory::release(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  held_ -= bytes;
}

}  // namespace planeflow::detail
