#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include "device/device.hpp"

namespace planeflow::detail {

/// Counts every allocation on one device against the budget. Any thread may use it.
class DeviceMemory : public std::enable_shared_from_this<DeviceMemory> {
 public:
  /// Without a budget, most of what is free now.
  DeviceMemory(std::shared_ptr<Device> device, std::optional<std::size_t> budget);

  /// Throws, with both sizes, if the budget or the device has no room.
  Owned allocate(std::size_t bytes);

  [[nodiscard]] std::size_t budget() const { return budget_; }
  /// The budget, less what other users of the device have taken out of it.
  [[nodiscard]] std::size_t reachable() const;
  [[nodiscard]] std::size_t held() const;
  [[nodiscard]] std::size_t peak() const;

 private:
  void release(std::size_t bytes);

  std::shared_ptr<Device> device_;
  std::size_t budget_;
  mutable std::mutex mutex_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace planeflow::detail
