#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <planeflow/memory.hpp>

namespace planeflow::detail {

/// Hands numbered parcels, which come from any thread, to one receiver: at once, or in order. In
/// order, a parcel that is early is copied and kept, and whoever brings the one that is due also
/// delivers those that wait behind it. After the receiver has thrown, none is ever due again.
class Delivery {
 public:
  struct Parcel {
    /// The numbers that it stands for.
    std::size_t count = 0;
    std::span<const std::byte> bytes;
    /// What holds the bytes, from `take_buffer`; empty if they are still the sender's.
    HostArray<std::byte> buffer{};
  };
  using Receiver = std::function<void(std::size_t first, const Parcel&)>;

  Delivery(bool in_order, Receiver receiver)
      : in_order_(in_order), receiver_(std::move(receiver)) {}

  /// At least so large. It is reused once its parcel has been delivered.
  HostArray<std::byte> take_buffer(std::size_t bytes);
  void deliver(std::size_t first, Parcel parcel);
  /// Only when no thread delivers.
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }

 private:
  bool in_order_;
  Receiver receiver_;
  /// Guards the members below. Never held during a call or a copy.
  std::mutex mutex_;
  std::map<std::size_t, Parcel> waiting_;
  std::size_t due_ = 0;
  std::vector<HostArray<std::byte>> spare_;
};

}  // namespace planeflow::detail
