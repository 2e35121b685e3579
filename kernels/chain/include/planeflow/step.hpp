#pragma once

// The interfaces of the steps before and after a transform. `declare`, in declaration.hpp, gives a
// step a name and parameters. All functions are called from many threads at once.

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/dtype.hpp>
#include <planeflow/transform.hpp>

namespace planeflow {
namespace detail {
class BuiltInStep;
struct ZeroPhaseResponse;
}  // namespace detail

/// What all steps that compute have in common. A step says which shape it gives and which tile of
/// its input a tile of its output needs, and makes a tile at a time on either back end. A value
/// must not depend, beyond rounding, on the tile that it is computed in.
class Step {
 public:
  virtual ~Step() = default;

  /// Throws an `Error` if the step does not suit such an input.
  [[nodiscard]] virtual Shape shape(const Shape& in) const { return in; }
  /// The tile of an input of the shape `in` that the tile `out` needs.
  [[nodiscard]] virtual Tile needs(const Shape& in, const Tile& out) const {
    return {in, out.rows, out.columns};
  }

  /// As those of `Transform`.
  [[nodiscard]] virtual bool runs_on(Backend backend) const {
    return backend == Backend::cuda ? has_on_cuda_ : has_on_host_;
  }
  virtual void on_host(const StepWork& work) const = 0;
  virtual void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const;

 private:
  friend struct detail::BackendAccess;
  bool has_on_host_ = true;
  bool has_on_cuda_ = false;
};

/// Changes signals before the transform. Its tiles have a column for each sample, two values at
/// each position if the samples are complex, and a row for each of some channels of one recording.
/// It may change only the number of columns, and is always asked for all rows.
class SignalStep : public Step {
 public:
  /// What becomes of a constant that is added to a channel.
  enum class Offset {
    unknown,
    /// It only adds constants to the results.
    kept,
    /// The same, except near the signal's ends, beyond which the step sees zeros.
    kept_between_zeros,
    removed,
  };

  /// In Hz.
  struct Passband {
    double lowest = 0;
    double highest = std::numeric_limits<double>::infinity();
  };

  struct Traits {
    /// A result depends on other rows, so tiles have to hold all channels of their recording.
    bool mixes_channels = false;
    /// With this, a chain can remove a large offset before it rounds the samples to float32.
    Offset offset = Offset::unknown;
    /// The rate of its results, if it sets that.
    std::optional<double> sample_rate{};
    /// The step gives its input as it is, and need not run.
    bool changes_nothing = false;
    /// About how many arithmetic operations it takes for each value that it reads.
    double cost = 16;
    /// The frequencies that it keeps. A chain whose steps have none in common is refused.
    Passband passband{};
  };

  [[nodiscard]] virtual Traits traits() const { return {}; }
  /// What a user should know about a signal of this length, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> warnings(std::size_t /*length*/) const {
    return {};
  }
  /// The size of `StepWork::scratch` for these tiles.
  [[nodiscard]] virtual std::size_t scratch_bytes(Backend /*backend*/, const Tile& /*in*/,
                                                  const Tile& /*out*/) const {
    return 0;
  }

  /// For the built-in filters, of which a plan merges those that follow one another.
  [[nodiscard]] virtual const detail::ZeroPhaseResponse* response() const { return nullptr; }
};

/// Where a chain's `Window` lies, in the samples that reach it.
struct WindowSettings {
  /// These two are not rounded, since a long event would add up the error.
  double length = 0;
  double step = 0;
  /// From an event to its window's start.
  std::ptrdiff_t offset = 0;
  /// What the transform sees beyond either end.
  std::size_t context = 0;
  bool pads = false;
};

/// A step before the transform that only picks parts of a signal. It needs no code for a back end,
/// since the next link reads the parts where they lie.
class SignalCut {
 public:
  /// Part `i` is `length` samples from `i * step` on, with zeros beyond the signal's end.
  struct Parts {
    std::size_t count = 1;
    std::size_t step = 0;
    std::size_t length = 0;
  };

  virtual ~SignalCut() = default;

  /// Throws an `Error` if the step does not suit a signal of this length.
  [[nodiscard]] virtual Parts parts(std::size_t length) const = 0;
  /// What a user should know about a signal of this length, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> warnings(std::size_t /*length*/) const {
    return {};
  }
  /// If events may say where its parts start.
  [[nodiscard]] virtual std::optional<WindowSettings> window() const { return std::nullopt; }
};

/// Changes a plane after the transform, on the back end that made it.
class PlaneStep : public Step {
 public:
  struct Traits {
    /// Each value depends only on the one that it replaces, so `in` and `out` may be one memory.
    bool pointwise = false;
    /// It is pointwise, and a greater value never gives a smaller one.
    bool monotonic = false;
    /// It wants `StepWork::extremes`. For a plane made in several tiles, these cost a pass.
    bool needs_extremes = false;
    /// It wants `Tile::padding`.
    bool needs_padding = false;
    /// Any value needs all columns of its row, or all rows of its column too. Tiles are then not
    /// cut that way, since each would repeat the work of the others.
    bool needs_whole_rows = false;
    bool needs_whole_plane = false;
  };

  [[nodiscard]] virtual Traits traits() const { return {}; }
  [[nodiscard]] virtual Meaning meaning(const Meaning& in) const { return {in.quantity}; }
  [[nodiscard]] virtual Axes axes(const Shape& /*shape*/, Axes in) const { return in; }
  /// How many columns of its result are not padding, if so many of its input are not.
  [[nodiscard]] virtual std::size_t own_columns(const Shape& /*in*/, std::size_t own) const {
    return own;
  }
  /// A sentence for a job in which no value that reached the step had a greater magnitude than
  /// `peak`, if that is worth one. Only a step that needs the extremes is asked.
  [[nodiscard]] virtual std::optional<std::string> warning(float /*peak*/) const {
    return std::nullopt;
  }

  /// For the built-in steps, which a plan may fuse into a transform's kernel.
  [[nodiscard]] virtual const detail::BuiltInStep* built_in() const { return nullptr; }
};

namespace detail {

/// `Standardize`. It is applied in double, where the samples are rounded to float32.
struct Standardization {
  bool center_first = true;
};

/// `Average`. It becomes part of the transform, whose own plane is then never stored.
struct Averaging {
  /// In samples.
  std::size_t span = 1;
};

}  // namespace detail
}  // namespace planeflow
