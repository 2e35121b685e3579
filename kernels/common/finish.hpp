#pragma once

// What happens to a transform's float32 planes before they leave the back end: the floor below
// each plane's maximum, and the conversion to a smaller type.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <planeflow/chunk.hpp>
#include <planeflow/items.hpp>

namespace planeflow::detail {

/// The least magnitude that rounds to float16's infinity.
constexpr float float16_overflow = 65520;

/// The least and the greatest of some values. It is made of unsigned keys that only ever rise from
/// zero, so that threads can merge theirs with an atomic maximum, and loops over it vectorise.
struct Range {
  std::uint32_t negated_low = 0;
  std::uint32_t high = 0;

  PLANEFLOW_HOST_DEVICE void include(float value) {
    std::uint32_t key = 0;
    memcpy(&key, &value, sizeof key);
    key ^= (0U - (key >> 31U)) | 0x80000000U;
    merge({~key, key});
  }
  PLANEFLOW_HOST_DEVICE void merge(Range other) {
    negated_low = other.negated_low > negated_low ? other.negated_low : negated_low;
    high = other.high > high ? other.high : high;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float least() const { return value_of(~negated_low); }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float greatest() const { return value_of(high); }

  PLANEFLOW_HOST_DEVICE static float value_of(std::uint32_t key) {
    key ^= ((key >> 31U) - 1U) | 0x80000000U;
    float value = 0;
    memcpy(&value, &key, sizeof key);
    return value;
  }
};

/// How one plane's values are floored and spread.
struct Levels {
  float floor = -INFINITY;
  float width = 1;

  Levels() = default;
  PLANEFLOW_HOST_DEVICE Levels(Range range, float depth)
      : floor(fmaxf(range.least(), range.greatest() - depth)),
        width(range.greatest() > floor ? range.greatest() - floor : 1) {}

  [[nodiscard]] PLANEFLOW_HOST_DEVICE float floored(float value) const {
    return value > floor ? value : floor;
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint8_t byte(float value) const {
    // It is never negative, so this rounds, and in a way that vectorises.
    const float raised = (floored(value) - floor) / width * 255 + 0.5F;
    return static_cast<std::uint8_t>(static_cast<int>(raised));
  }
};

/// Where a job's kernels say that a plane does not fit float16, in memory that the host can read
/// at any time.
class OverflowFlags {
 public:
  /// The signal's number plus one, or 0.
  using Flag = std::size_t;

  /// The lane's flag, from `make` the first time.
  template <class Make>
  Flag* of_lane(std::size_t lane, const Make& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = flags_.find(lane); found != flags_.end()) return found->second.get();
    lock.unlock();
    std::shared_ptr<Flag> flag = make();
    *flag = 0;
    lock.lock();
    return (flags_[lane] = std::move(flag)).get();
  }

  /// Throws if one is set.
  void check();

 private:
  std::mutex mutex_;
  std::map<std::size_t, std::shared_ptr<Flag>> flags_;
};

[[noreturn]] void refuse_float16(std::size_t signal);

struct Finish {
  Items<float> planes;
  /// For elements of `element_bytes`, packed as `planes` are. With 4 bytes, `planes` themselves.
  void* out = nullptr;
  std::size_t element_bytes = sizeof(float);
  float depth = INFINITY;
  /// Of the whole plane, if `planes` holds only some of its rows.
  std::optional<Range> range{};

  [[nodiscard]] bool needs_range() const { return element_bytes == 1 || std::isfinite(depth); }
};

void finish(const HostChunk& chunk, const Finish& work, OverflowFlags& flags);
void finish(const CudaChunk& chunk, const Finish& work, OverflowFlags& flags);

/// The range of the chunk's only plane. On a GPU this waits for the stream.
Range measure(const HostChunk& chunk, Items<float> planes);
Range measure(const CudaChunk& chunk, Items<float> planes);

}  // namespace planeflow::detail
