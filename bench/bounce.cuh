#pragma once

#include <array>
#include <functional>
#include <memory>
#include <utility>

#include "plain_cuda.hpp"
#include "scale.hpp"

namespace bench {

/// How one thread takes pageable data through `Scale` by hand: with a stream of its own and two
/// pinned buffers, so that it copies on the host while the GPU works on the other buffer.
class Bounce {
 public:
  /// Buffers of `capacity` floats.
  explicit Bounce(std::size_t capacity) : device_(device_array<float>(capacity)) {
    for (Slot& slot : slots_) slot.host = malloc_host<float>(capacity);
  }

  /// `pack` fills `size` floats now. A later `push` or `finish` calls `unpack` with the results.
  template <class Pack>
  void push(std::size_t size, const Pack& pack, std::function<void(const float*)> unpack) {
    Slot& slot = slots_.at(turn_++ % slots_.size());
    collect(slot);
    pack(slot.host.get());
    round_trip(examples::Scale(), slot.host.get(), device_.get(), slot.host.get(), size,
               stream_.get());
    cuda(cudaEventRecord(slot.back.get(), stream_.get()));
    slot.unpack = std::move(unpack);
  }

  void finish() {
    for (std::size_t i = 0; i < slots_.size(); ++i) collect(slots_.at(turn_++ % slots_.size()));
  }

 private:
  struct Slot {
    std::shared_ptr<float> host;
    Event back = new_event();
    std::function<void(const float*)> unpack;
  };

  static void collect(Slot& slot) {
    if (!slot.unpack) return;
    cuda(cudaEventSynchronize(slot.back.get()));
    std::exchange(slot.unpack, nullptr)(slot.host.get());
  }

  std::shared_ptr<float> device_;
  Stream stream_ = new_stream();
  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
};

}  // namespace bench
