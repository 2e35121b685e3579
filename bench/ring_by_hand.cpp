#include "ring_by_hand.hpp"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "plain_cuda.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr int filler_byte = 0x41;
constexpr auto filler = std::bit_cast<float>(0x41414141);

#ifdef __SSE2__

constexpr std::size_t page_floats = 4 * KiB / sizeof(float);
constexpr std::size_t line_floats = 64 / sizeof(float);

/// Four pages side by side, with the next four prefetched. Returns how many floats it has copied.
[[gnu::target("avx2")]] std::size_t stream_pages(float* to, const float* from, std::size_t size) {
  constexpr std::size_t group = 4 * page_floats;
  const std::size_t whole = size / group * group;
  for (std::size_t line = 0; line < whole / line_floats; ++line) {
    const std::size_t within = line % (group / line_floats);
    const std::size_t at =
        (line - within) * line_floats + within % 4 * page_floats + within / 4 * line_floats;
    __builtin_prefetch(from + at + group, 0, 2);
    _mm256_stream_ps(to + at, _mm256_load_ps(from + at));
    _mm256_stream_ps(to + at + 8, _mm256_load_ps(from + at + 8));
  }
  _mm_sfence();
  return whole;
}

bool can_stream() { return __builtin_cpu_supports("avx2") != 0; }
void spin() { _mm_pause(); }

#else

std::size_t stream_pages(float* /*to*/, const float* /*from*/, std::size_t /*size*/) { return 0; }
bool can_stream() { return false; }
void spin() { std::this_thread::yield(); }

#endif

class HandRing {
 public:
  HandRing(const RingShape& shape, std::span<float> to)
      : shape_(shape),
        to_(to),
        slot_(shape.slot_bytes / sizeof(float)),
        part_(std::max(slot_ / 8, 128 * KiB / sizeof(float))),
        copies_(divide_up(to.size(), slot_)),
        ring_(touched_array(slot_ * shape.slots)),
        pin_(host_register(ring_.data(), ring_.size())),
        device_(device_array<float>(slot_)),
        events_(shape.slots),
        drained_(shape.slots) {
    std::ranges::generate(events_, new_event);
    cuda(cudaMemset(device_.get(), filler_byte, shape.slot_bytes));
    cuda(cudaDeviceSynchronize());
  }

  double trial() {
    std::ranges::fill(ring_, shape_.in_step ? 0 : filler);
    return checked_sample(to_, -1.0F, [this] { run(); }, [](std::size_t /*i*/) { return filler; });
  }

 private:
  void run() {
    next_part_ = 0;
    landed_ = shape_.in_step ? 0 : copies_;
    for (auto& parts : drained_) parts = 0;
    // This thread has the last core.
    std::vector<std::jthread> threads(std::max<std::size_t>(pf::usable_threads() - 1, 1));
    for (std::jthread& thread : threads) {
      thread = std::jthread([this](const std::stop_token& stop) { drain(stop); });
    }
    if (shape_.in_step) {
      issue_in_step();
    } else {
      for (std::size_t copy = 0; copy < copies_; ++copy) issue(copy);
      drain({});
      wait_for(stream_);
    }
    for (std::jthread& thread : threads) thread.join();
  }

  void issue(std::size_t copy) {
    const std::size_t size = std::min(slot_, to_.size() - copy * slot_);
    download(&ring_[copy % shape_.slots * slot_], device_.get(), size, stream_.get());
  }

  void issue_in_step() {
    for (std::size_t issued = 0; landed_ < copies_;) {
      const std::size_t slot = issued % shape_.slots;
      if (issued < copies_ && drained_[slot] == issued / shape_.slots * (slot_ / part_)) {
        issue(issued++);
        cuda(cudaEventRecord(events_[slot].get(), stream_.get()));
      } else if (landed_ < issued) {
        const cudaError_t status = cudaEventQuery(events_[landed_ % shape_.slots].get());
        if (status == cudaErrorNotReady) continue;
        cuda(status);
        ++landed_;
      }
    }
  }

  void drain(const std::stop_token& stop) {
    for (std::size_t at = 0; (at = next_part_++ * part_) < to_.size();) {
      while (landed_ <= at / slot_) {
        if (stop.stop_requested()) return;
        spin();
      }
      const float* from = &ring_[at % ring_.size()];
      const std::size_t size = std::min(part_, to_.size() - at);
      const std::size_t done =
          shape_.streaming && can_stream() ? stream_pages(&to_[at], from, size) : 0;
      std::memcpy(to_.data() + at + done, from + done, (size - done) * sizeof(float));
      ++drained_[at / slot_ % shape_.slots];
    }
  }

  RingShape shape_;
  std::span<float> to_;
  /// In floats.
  std::size_t slot_;
  std::size_t part_;
  std::size_t copies_;
  pf::HostArray<float> ring_;
  std::shared_ptr<void> pin_;
  std::shared_ptr<float> device_;
  Stream stream_ = new_stream();
  std::vector<Event> events_;

  std::atomic<std::size_t> next_part_ = 0;
  /// The copies that have ended, and for each slot the parts that have been drained from it.
  std::atomic<std::size_t> landed_ = 0;
  std::vector<std::atomic<std::size_t>> drained_;
};

}  // namespace

Trial ring_by_hand(const RingShape& shape, std::span<float> to) {
  return [=, ring = std::shared_ptr<HandRing>()]() mutable {
    if (!ring) ring = std::make_shared<HandRing>(shape, to);
    return ring->trial();
  };
}

}  // namespace bench
