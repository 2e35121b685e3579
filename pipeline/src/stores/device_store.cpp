// Bindings in a GPU's memory: how they are told, and how the host reaches them.

#include <utility>

#include "stores/stores.hpp"

namespace planeflow::detail {
namespace {

class DeviceStore final : public Store {
 public:
  DeviceStore(std::unique_ptr<Store> memory, Device& device)
      : memory_(std::move(memory)), device_(&device) {}

  void read(std::size_t offset, std::span<std::byte> to) override {
    for_each_row(offset, to.size(), [&](std::byte* row, std::size_t done, std::size_t size) {
      device_->copy(to.data() + done, row, size);
    });
  }

  void write(std::size_t offset, std::span<const std::byte> from) override {
    for_each_row(offset, from.size(), [&](std::byte* row, std::size_t done, std::size_t size) {
      device_->copy(row, from.data() + done, size);
    });
  }

 private:
  template <class Copy>
  void for_each_row(std::size_t offset, std::size_t bytes, const Copy& copy) const {
    std::size_t done = 0;
    memory_->for_each_run(offset, bytes, [&](const Runs& runs) {
      for (std::size_t row = 0; row < runs.rows; ++row, done += runs.width) {
        copy(runs.data + row * runs.pitch, done, runs.width);
      }
    });
  }

  std::unique_ptr<Store> memory_;
  Device* device_;
};

}  // namespace

std::unique_ptr<Store> device_store(std::unique_ptr<Store> memory, Device& device) {
  return std::make_unique<DeviceStore>(std::move(memory), device);
}

Location locate(const BoundData& binding, Device& device) {
  const BoundData* memory = binding.memory();
  if (memory == nullptr || memory->layout.total_bytes() == 0) return {};
  const Layout& layout = memory->layout;
  const std::size_t last_item = layout.item_at(layout.total_bytes() - 1);
  const std::byte* first = memory->item_address(layout.item_at(0));
  const std::byte* last = memory->item_address(last_item);
  if (memory->place<place::Range>() != nullptr) {
    return device.locate(first,
                         static_cast<std::size_t>(last - first) + layout.item_bytes(last_item));
  }
  // Asking about each separate item would take longer than copying it.
  for (const std::byte* item : {first, last}) {
    const Location location = device.locate(item, 1);
    if (location.kind == Location::Kind::device) return location;
  }
  return {};
}

}  // namespace planeflow::detail
