#pragma once

// What a transform's folder gives to `generate`.

#include <cstddef>
#include <functional>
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
  /// Throws if the parameters do not suit a signal of this length.
  std::function<Shape(std::size_t length)> shape;
  /// Whether a few rows cost only their share of the plane.
  bool splits_cheaply = true;
  /// Either may be missing from a build. Both are called on several lanes at once.
  std::function<void(const HostChunk&, const Work&)> on_host{};
  std::function<void(const CudaChunk&, const Work&)> on_cuda{};
  std::function<std::size_t(const JobSize&)> device_scratch{};
};

/// Throws `Error::Kind::invalid_argument`.
[[noreturn]] void refuse_parameter(const std::string& cause);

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
