#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>

#include "device/device.hpp"

namespace planeflow::detail {

/// Allocates and counts all that a pipeline holds on one device. Any thread may use it.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  DeviceMemory(std::shared_ptr<Device> device, std::optional<std::size_t> budget);

  /// Throws, with both sizes, if the config's budget or the device has no room.
  Owned allocate(std::size_t bytes);

  /// Sets the limit by the memory that is free now, and returns it.
  std::size_t measure();
  /// What jobs may plan with: the config's budget, or less if the device had less to give.
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t held() const { return held_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }

 private:
  std::shared_ptr<Device> device_;
  std::size_t budget_;
  std::atomic<std::size_t> limit_ = 0;
  std::atomic<std::size_t> held_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

}  // namespace planeflow::detail
