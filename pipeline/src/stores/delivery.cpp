#include "stores/delivery.hpp"

#include <cstring>

#include <planeflow/detail/sizes.hpp>

namespace planeflow::detail {

HostArray<std::byte> Delivery::take_buffer(std::size_t bytes) {
  HostArray<std::byte> buffer;
  if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
    buffer = std::move(spare_.back());
    spare_.pop_back();
  }
  if (buffer.size() < bytes) buffer = HostArray<std::byte>(round_up(bytes, page_bytes));
  return buffer;
}

void Delivery::deliver(std::size_t first, Parcel parcel) {
  std::unique_lock lock(mutex_);
  if (in_order_ && first != due_ && parcel.buffer.empty() && !parcel.bytes.empty()) {
    lock.unlock();
    parcel.buffer = take_buffer(parcel.bytes.size());
    std::memcpy(parcel.buffer.data(), parcel.bytes.data(), parcel.bytes.size());
    parcel.bytes = {parcel.buffer.data(), parcel.bytes.size()};
    lock.lock();
  }
  if (in_order_ && first != due_) {
    waiting_.emplace(first, std::move(parcel));
    return;
  }
  while (true) {
    lock.unlock();
    receiver_(first, parcel);
    lock.lock();
    if (!parcel.buffer.empty()) spare_.push_back(std::move(parcel.buffer));
    if (!in_order_) return;
    due_ = first += parcel.count;
    auto next = waiting_.extract(due_);
    if (next.empty()) return;
    parcel = std::move(next.mapped());
  }
}

}  // namespace planeflow::detail
