#pragma once

// The mathematics of the steps after the transform, for both back ends.

#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <planeflow/logarithm.hpp>
#include <planeflow/steps.hpp>

#include "common/values.hpp"

namespace planeflow::detail {

/// What a plane of zeros gives, as under librosa's floor.
constexpr float silent_level = -100;
/// In decibels, for a plane that is no density.
constexpr double usual_range = 80;

/// NaN stays NaN in each of these maps, since samples in a GPU's memory are not checked.
struct DecibelScale {
  enum class Floor : std::uint8_t {
    given,
    /// librosa's, which nobody has asked for. It must not flatten a whole job.
    assumed,
    /// The range below the plane's peak. `floor` is then only the end of float32.
    relative,
  };

  /// Turns a natural logarithm into decibels. It is 1 for `Log`.
  float factor = 1;
  float floor = 0;
  float floor_level = 0;
  Floor floor_kind = Floor::given;
  /// Whether the sign of a value is dropped.
  bool is_signed = false;
  /// What is subtracted from every level, unless it is that of the plane's maximum.
  bool from_maximum = false;
  float reference_level = 0;
  float range = INFINITY;
  /// No result is below this.
  float lowest = -INFINITY;
  /// What each value gets before its logarithm.
  float added = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE float level(float value) const {
    value = (is_signed ? fabsf(value) : value) + added;
    return value <= floor ? floor_level : factor * natural_log(value);
  }

  /// This scale, with what depends on the plane filled in.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE DecibelScale for_plane(const Extremes* extremes) const {
    DecibelScale scale = *this;
    if (extremes == nullptr) return scale;
    const float peak = is_signed ? peak_of(*extremes) : extremes->greatest;
    const float top = level(peak);
    if (from_maximum) scale.reference_level = top;
    const bool is_silent =
        floor_kind == Floor::relative && peak <= 0 && !from_maximum && range <= FLT_MAX;
    scale.lowest = (is_silent ? silent_level : top - range) - scale.reference_level;
    if (!(top <= FLT_MAX)) scale.reference_level = NAN;
    return scale;
  }

  PLANEFLOW_HOST_DEVICE float operator()(float value) const {
    const float result = level(value) - reference_level;
    return result < lowest ? lowest : result;
  }
};

/// For a plane of this quantity.
DecibelScale decibel_scale(const Decibels& parameters, Meaning::Quantity quantity,
                           bool is_density = false);
inline bool is_linear(Meaning::Quantity quantity) {
  return quantity == Meaning::Quantity::power || quantity == Meaning::Quantity::magnitude;
}
inline bool is_logarithmic(Meaning::Quantity quantity) {
  return quantity != Meaning::Quantity::other && !is_linear(quantity);
}
/// librosa's, for a plane of this quantity.
inline double usual_floor(Meaning::Quantity quantity) {
  return quantity == Meaning::Quantity::power ? 1e-10 : 1e-5;
}

std::shared_ptr<const PlaneStep> decibel_step(const DecibelScale& scale);

struct LinearMap {
  float factor = 1;
  float offset = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE LinearMap for_plane(const Extremes* /*extremes*/) const {
    return *this;
  }

  PLANEFLOW_HOST_DEVICE float operator()(float value) const {
    const float result = factor * value + offset;
    return fabsf(result) > FLT_MAX ? copysignf(FLT_MAX, result) : result;
  }
};

struct Clip {
  Extremes span;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Clip for_plane(const Extremes* /*extremes*/) const {
    return *this;
  }

  PLANEFLOW_HOST_DEVICE float operator()(float value) const {
    const float raised = value < span.least ? span.least : value;
    return raised > span.greatest ? span.greatest : raised;
  }
};

/// Any of those three, in this order.
struct ValueMap {
  DecibelScale decibels{};
  LinearMap linear{};
  Clip clip{};
  bool has_decibels = false;
  bool has_linear = false;
  bool has_clip = false;

  /// Each returns whether it could be added.
  bool add(const DecibelScale& map) {
    if (changes()) return false;
    decibels = map;
    return has_decibels = true;
  }
  bool add(const LinearMap& map) {
    if (has_linear || has_clip) return false;
    linear = map;
    return has_linear = true;
  }
  bool add(const Clip& map) {
    if (has_clip) return false;
    clip = map;
    return has_clip = true;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool changes() const {
    return has_decibels || has_linear || has_clip;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE ValueMap for_plane(const Extremes* extremes) const {
    ValueMap map = *this;
    map.decibels = decibels.for_plane(extremes);
    return map;
  }

  PLANEFLOW_HOST_DEVICE float operator()(float value) const {
    if (has_decibels) value = decibels(value);
    if (has_linear) value = linear(value);
    return has_clip ? clip(value) : value;
  }
};

/// The positions along an axis of `from` that one position of a resized axis of `to` averages. The
/// weights are a triangle, which widens as much as the axis shrinks.
class ResizeTaps {
 public:
  PLANEFLOW_HOST_DEVICE ResizeTaps(std::size_t from, std::size_t to, std::size_t position) {
    const double scale = static_cast<double>(from) / static_cast<double>(to);
    const double reach = scale > 1 ? scale : 1;
    centre_ = (static_cast<double>(position) + 0.5) * scale;
    slope_ = 1 / reach;
    first_ = static_cast<std::size_t>(fmax(centre_ - reach + 0.5, 0.0));
    end_ = static_cast<std::size_t>(fmin(centre_ + reach + 0.5, static_cast<double>(from)));
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t first() const { return first_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t end() const { return end_; }
  /// Still to be divided by the sum of all.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double weight(std::size_t at) const {
    const double height = 1 - fabs(static_cast<double>(at) + 0.5 - centre_) * slope_;
    return height > 0 ? height : 0;
  }

 private:
  double centre_;
  double slope_;
  std::size_t first_;
  std::size_t end_;
};

struct ColorTable {
  /// As 0xRRGGBB.
  std::uint32_t colors[256] = {};
  /// What they span, unless it is each plane's extremes.
  bool is_fixed = false;
  Extremes span{};

  [[nodiscard]] PLANEFLOW_HOST_DEVICE ByteScale scale(const StepWork& work) const {
    return ByteScale(is_fixed ? span : *work.extremes);
  }
};

PLANEFLOW_HOST_DEVICE inline float color_channel(std::uint32_t color, std::size_t channel) {
  return static_cast<float>((color >> (16 - 8 * channel)) & 255U);
}

void decibels_on_host(const DecibelScale& scale, const StepWork& work);
void resize_on_host(const StepWork& work);

ColorTable color_table(Colormap::Name name);

void map_on_cuda(const ValueMap& map, const CudaChunk& chunk, const Batch<StepWork>& batch);
void resize_on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch);
void color_on_cuda(const ColorTable& table, const CudaChunk& chunk, const Batch<StepWork>& batch);

}  // namespace planeflow::detail
