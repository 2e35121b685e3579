#pragma once

// What a transform's folder gives to `generate`.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <string>

#include <planeflow/generate.hpp>

#include "sizes.hpp"

namespace planeflow::detail {

/// One call of a transform: whole planes, or some rows of a single one.
struct Work {
  Items<const float> signals;
  /// `planes[i]` holds as many rows as fit, from `first_row` on.
  Items<float> planes;
  std::size_t first_row = 0;
  /// On a GPU: the memory that `Transform::device_scratch` asked for.
  Span<std::byte> scratch{};
};

/// What a transform may size its scratch by.
struct JobSize {
  std::size_t signals = 0;
  std::size_t longest = 0;
  /// What fits the device budget comfortably. A transform that cannot do with so little takes more.
  std::size_t scratch_allowance = 0;
};

struct Transform {
  std::string name;
  /// Throws if the parameters do not suit a signal of this length. The rows and the columns never
  /// fall as the length grows.
  std::function<Shape(std::size_t length)> shape;
  /// Whether a few rows cost only their share of the plane.
  bool splits_cheaply = true;
  /// A larger sample is refused, since its plane could overflow float32.
  float largest_sample = 1e30F;
  /// Values further than this below the plane's maximum are raised to that level afterwards.
  float depth = std::numeric_limits<float>::infinity();
  /// Either may be missing from a build. Both are called on several lanes at once.
  std::function<void(const HostChunk&, const Work&)> on_host{};
  std::function<void(const CudaChunk&, const Work&)> on_cuda{};
  std::function<std::size_t(const JobSize&)> device_scratch{};
};

/// Throws `Error::Kind::invalid_argument`.
[[noreturn]] void refuse_parameter(const std::string& cause);

/// Throws, naming the parameter, unless `least <= value <= most`.
void require_within(const char* name, std::size_t value, std::size_t least, std::size_t most);

/// Throws if `length` is 0.
void require_samples(std::size_t length);

/// A failure that concerns one signal, so that a caller who knows its source can name that.
class SignalError : public Error {
 public:
  SignalError(Kind kind, std::size_t signal, const std::string& problem)
      : Error(kind, "signal " + std::to_string(signal) + ": " + problem), signal_(signal) {}

  [[nodiscard]] std::size_t signal() const { return signal_; }
  [[nodiscard]] std::string problem() const {
    const std::string message = what();
    return message.substr(message.find(": ") + 2);
  }

 private:
  std::size_t signal_;
};

/// Calls `visit(first, count, longest)` on runs of at most `most` signals, for kernels that treat a
/// run as if all had the longest length. Unequal lengths go together while that wastes little.
template <class Visit>
void for_each_run(const Items<const float>& signals, std::size_t most, const Visit& visit) {
  for (std::size_t first = 0, count = 0; first < signals.count(); first += count) {
    std::size_t longest = 0;
    std::size_t total = 0;
    for (count = 0; first + count < signals.count() && count < most; ++count) {
      const std::size_t length = signals.length(first + count);
      total += length;
      if (std::max(longest, length) * (count + 1) > 3 * total) break;
      longest = std::max(longest, length);
    }
    visit(first, count, longest);
  }
}

/// Cuts aligned arrays from the front of a `Work::scratch`.
template <class T>
T* carve(Span<std::byte>& scratch, std::size_t elements) {
  const std::size_t bytes = round_up(elements * sizeof(T), buffer_alignment);
  if (bytes > scratch.size())
    throw std::logic_error("a transform needs more scratch than it declared");
  auto* array = reinterpret_cast<T*>(scratch.data());
  scratch = {scratch.data() + bytes, scratch.size() - bytes};
  return array;
}

}  // namespace planeflow::detail
