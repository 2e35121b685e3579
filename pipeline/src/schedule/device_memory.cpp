#include "schedule/device_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {
namespace {

/// Its bytes count until it is destroyed.
struct Allocation {
  Allocation(std::shared_ptr<DeviceMemory> memory, std::atomic<std::size_t>& count)
      : owner(std::move(memory)), held(&count) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    data.reset();
    *held -= bytes;
  }

  std::shared_ptr<DeviceMemory> owner;
  std::atomic<std::size_t>* held;
  std::size_t bytes = 0;
  Owned data;
};

}  // namespace

DeviceMemory::DeviceMemory(std::shared_ptr<Device> device, std::optional<std::size_t> budget)
    : device_(std::move(device)), budget_(budget.value_or(SIZE_MAX)) {
  measure();
}

std::size_t DeviceMemory::measure() {
  const std::size_t held = held_;
  // The rest is for what stages allocate themselves, such as FFT plans.
  const std::size_t share = (held + device_->free_bytes()) / 10 * 8;
  return limit_ = std::min(budget_, std::max(held, share));
}

Owned DeviceMemory::allocate(std::size_t bytes) {
  const auto allocation = std::make_shared<Allocation>(shared_from_this(), held_);
  std::size_t held = held_;
  do {
    if (bytes <= budget_ - held) continue;
    throw EngineError(
        Error::Kind::out_of_memory,
        fmt::format("{} ({} bytes) more of device memory is needed, but only {} ({} bytes) of "
                    "device_budget is left; scratch is set aside only if "
                    "JobOptions::scratch_bytes_per_item or scratch_bytes_per_chunk declares it",
                    rounded_size(bytes), bytes, rounded_size(budget_ - held), budget_ - held));
  } while (!held_.compare_exchange_weak(held, held + bytes));
  allocation->bytes = bytes;
  allocation->data = device_->allocate(bytes);
  for (std::size_t peak = peak_;
       peak < held + bytes && !peak_.compare_exchange_weak(peak, held + bytes);) {
  }
  return {allocation, allocation->data.get()};
}

}  // namespace planeflow::detail
