#pragma once

// The interfaces of the steps before and after a transform. `declare`, in declaration.hpp, gives a
// step a name and parameters. All functions are called from many threads at once.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/dtype.hpp>
#include <planeflow/transform.hpp>

namespace planeflow {

/// A signal of which any part can be read, on the host.
struct Signal {
  /// `int16`, which stands for its value divided by 32768, `float32`, `float64`, `complex64` or
  /// `complex128`.
  DType dtype = dtype_of<float>;
  std::size_t length = 0;
  /// Fills `bytes` with the samples from `first` on, all of which lie within the signal.
  std::function<void(std::size_t first, std::span<std::byte> bytes)> read_bytes{};

  /// The same as numbers. Samples beyond the end are 0. Throws an `Error` if they are complex.
  void read(std::size_t first, std::span<double> samples) const;
  /// The real (0) or the imaginary (1) parts of a complex signal.
  [[nodiscard]] Signal part(std::size_t which) const;
  /// The `complex64` signal with these parts, which are equally long.
  static Signal from_parts(const Signal& real, const Signal& imaginary);
};

/// Changes a signal before the transform, or cuts it into several. It runs on the host, as the
/// samples are read, whichever back end makes the planes.
class SignalStep {
 public:
  virtual ~SignalStep() = default;

  /// Signal `index` of those that `in` gives, which reads `in` only when it is read itself. Its
  /// type and length depend only on those of `in`, not on `index`.
  [[nodiscard]] virtual Signal apply(const Signal& in, std::size_t index) const = 0;
  /// How many signals one of this length gives, and the sample of it at which each starts.
  [[nodiscard]] virtual std::size_t count(std::size_t /*length*/) const { return 1; }
  [[nodiscard]] virtual std::size_t start(std::size_t /*index*/) const { return 0; }
  /// The rate of its results, if it changes that.
  [[nodiscard]] virtual std::optional<double> new_sample_rate() const { return std::nullopt; }
  /// What a user should know about a signal of this length, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> warnings(std::size_t /*length*/) const {
    return {};
  }
};

/// Changes a plane after the transform, a tile at a time, on the back end that made it.
class PlaneStep {
 public:
  struct Traits {
    /// Each value depends only on the one that it replaces, so `in` and `out` may be one memory.
    bool pointwise = false;
    /// It is pointwise, and a greater value never gives a smaller one.
    bool monotonic = false;
    /// It wants `StepWork::extremes`. For a plane made in several tiles, these cost a pass.
    bool needs_extremes = false;
  };

  virtual ~PlaneStep() = default;

  [[nodiscard]] virtual Traits traits() const { return {}; }
  /// Throws an `Error` if the step does not suit such a plane.
  [[nodiscard]] virtual Shape shape(const Shape& in) const { return in; }
  /// The tile of a plane of the shape `in` that the tile `out` needs.
  [[nodiscard]] virtual Tile needs(const Shape& in, const Tile& out) const {
    return {in, out.rows, out.columns};
  }

  /// As those of `Transform`.
  [[nodiscard]] virtual bool runs_on(Backend backend) const {
    return backend == Backend::cuda ? has_on_cuda_ : has_on_host_;
  }
  virtual void on_host(const StepWork& work) const = 0;
  virtual void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const;

  [[nodiscard]] virtual Meaning meaning(const Meaning& in) const { return {in.quantity}; }
  [[nodiscard]] virtual Axes axes(const Shape& /*shape*/, Axes in) const { return in; }
  /// A sentence for a job in which no value that reached the step had a greater magnitude than
  /// `peak`, if that is worth one. Only a step that needs the extremes is asked.
  [[nodiscard]] virtual std::optional<std::string> warning(float /*peak*/) const {
    return std::nullopt;
  }

 private:
  friend struct detail::BackendAccess;
  bool has_on_host_ = true;
  bool has_on_cuda_ = false;
};

}  // namespace planeflow
