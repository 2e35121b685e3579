#pragma once

// The interface of a transform. `declare`, in declaration.hpp, gives one a name and parameters.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/config.hpp>
#include <planeflow/detail/binding_spec.hpp>
#include <planeflow/parameter.hpp>
#include <planeflow/tile.hpp>

namespace planeflow {
namespace detail {
class Averager;
struct BackendAccess;
class FusingTransform;
}  // namespace detail

/// No signal may have a sample of greater magnitude, since its plane could overflow float32.
inline constexpr float sample_limit = 1e30F;

/// What the values of a plane are, for the steps that follow.
struct Meaning {
  /// The last two are natural logarithms.
  enum class Quantity { other, magnitude, power, decibels, log_magnitude, log_power };

  Quantity quantity = Quantity::other;
  /// What `uint8` and a colour map span. Empty: each plane's own least to greatest value.
  std::optional<Extremes> span{};
  /// Whether the powers, or their decibels, are per unit of frequency.
  bool is_density = false;
};

/// How a plane follows its signal's scale and offset. A chain uses this to keep very small signals,
/// and small ones on a large offset, within the digits of float32.
struct Symmetry {
  /// A signal that is c times as large gives a plane that is c^degree times as large: 1 for
  /// magnitudes, and 2 for powers. 0 promises nothing.
  unsigned degree = 0;
  /// Whether a constant that is added to the signal leaves the plane as it is. Each tile loses a
  /// constant of its own, so the plane must not depend on their differences either.
  bool ignores_offset = false;
};

/// Where the rows, or the columns, of a plane lie.
struct Axis {
  /// Such as "time", "frequency" or "scale".
  std::string name = "index";
  /// Such as "s", "samples", "Hz" or "cycles per sample". Empty for a plain number.
  std::string unit{};
  /// Even positions.
  double first = 0;
  double step = 1;
  /// Or, if this is not empty, each one's own.
  std::vector<double> positions{};

  /// Positions `step` samples apart from sample `first` on, in seconds if there is a rate.
  static Axis time(std::optional<double> sample_rate, double first = 0, double step = 1);
  /// Positions that are given in cycles per sample, in Hz if there is a rate.
  static Axis frequency(std::optional<double> sample_rate, double first, double step);

  [[nodiscard]] double at(std::size_t index) const {
    return positions.empty() ? first + step * static_cast<double>(index) : positions[index];
  }
};

struct Axes {
  Axis rows{};
  Axis columns{};
};

/// Of a transform whose columns are moments of the signal.
struct TimeGrid {
  /// In samples, from one column to the next.
  std::size_t hop = 1;
  /// What the transform takes to lie beyond the signal's ends.
  Edge edge = Edge::zeros;
};

/// What a transform may size its scratch by.
struct ScratchRequest {
  Backend backend = Backend::host;
  /// No batch has more tiles than this, and no signal more samples.
  std::size_t tiles = 0;
  std::size_t longest = 0;
  /// The bytes that fit comfortably. A transform that cannot do with so little takes more.
  std::size_t allowance = 0;
};

/// Makes planes of signals, a tile at a time. Only `shape` and one of `on_host` and `on_cuda` have
/// to be written. All functions are called from many threads at once.
class Transform {
 public:
  virtual ~Transform() = default;

  /// Throws an `Error` if the parameters do not suit a signal of this length, which is never 0.
  [[nodiscard]] virtual Shape shape(std::size_t length) const = 0;

  /// By default, whether the class overrides `on_host`, or `on_cuda`.
  [[nodiscard]] virtual bool runs_on(Backend backend) const {
    return backend == Backend::cuda ? has_on_cuda_ : has_on_host_;
  }
  /// A value must not depend, beyond rounding, on the tile that it is computed in. `scratch` is
  /// what `scratch_bytes` asked for, 256-byte aligned.
  virtual void on_host(const HostChunk& chunk, const TransformWork& work,
                       Span<std::byte> scratch) const;
  /// Enqueues the same on `chunk.stream`, for each tile of the batch.
  virtual void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
                       Span<std::byte> scratch) const;
  [[nodiscard]] virtual std::size_t scratch_bytes(const ScratchRequest& /*request*/) const {
    return 0;
  }

  /// The samples that a tile needs. With fewer than all, a long signal is never whole anywhere.
  [[nodiscard]] virtual Interval samples(std::size_t length, const Tile& /*tile*/) const {
    return {0, length};
  }
  /// The smallest tile that wastes little work. Tiles are multiples of it, unless it does not fit.
  [[nodiscard]] virtual Shape grain(std::size_t length) const { return {1, shape(length).columns}; }
  /// About how many arithmetic operations a tile takes. Tiles are kept cheap enough for a job to
  /// stop soon after it is cancelled.
  [[nodiscard]] virtual double cost(std::size_t /*length*/, const Tile& tile) const {
    return 16 * static_cast<double>(tile.size());
  }

  /// Whether it can read complex samples. `Incoming::is_complex` tells it when it has to.
  [[nodiscard]] virtual bool takes_complex() const { return false; }
  /// Lowers `sample_limit`, for a transform whose plane would overflow sooner.
  [[nodiscard]] virtual float largest_sample() const { return sample_limit; }
  /// Why, for the message that refuses a larger one.
  [[nodiscard]] virtual std::string beyond_largest_sample() const {
    return "the plane could overflow float32";
  }
  [[nodiscard]] virtual Meaning meaning() const { return {}; }
  [[nodiscard]] virtual Symmetry symmetry() const { return {}; }
  // Not inline, since nvcc 12.0 crashes on the body.
  [[nodiscard]] virtual Axes axes(std::size_t length) const;
  /// Whether a picture has row 0 at the bottom, so that the highest frequency is at the top.
  [[nodiscard]] virtual bool rows_rise() const { return false; }
  /// What a user should know about the planes of signals of this length, a sentence each.
  [[nodiscard]] virtual std::vector<std::string> warnings(std::size_t /*length*/) const {
    return {};
  }
  /// With this, the transform's windows can have a context.
  [[nodiscard]] virtual std::optional<TimeGrid> time_grid() const { return std::nullopt; }
  /// If the rows depend on a signal's length: the parameters that give all signals the rows of this
  /// length.
  [[nodiscard]] virtual Values rows_as_parameters(std::size_t length) const;

  /// For the built-in transforms that are sums over samples. A plan may fuse steps into them.
  [[nodiscard]] virtual const detail::FusingTransform* fusing() const { return nullptr; }
  /// For the built-in transforms whose columns are means. A plan may make a column in parts.
  [[nodiscard]] virtual const detail::Averager* averager() const { return nullptr; }

 private:
  friend struct detail::BackendAccess;
  bool has_on_host_ = true;
  bool has_on_cuda_ = false;
};

}  // namespace planeflow
