#pragma once

// From samples as they are stored to the float32 that a transform sees, for both back ends.

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <planeflow/dtype.hpp>
#include <planeflow/error.hpp>
#include <planeflow/items.hpp>

#include "common/edge.hpp"

namespace planeflow::detail {

/// Calls `visit` with a value of the C++ type. Throws if samples cannot have this type.
template <class Visit>
void with_sample_type(DType dtype, const Visit& visit) {
  if (dtype == dtype_of<float>) return visit(float{});
  if (dtype == dtype_of<double>) return visit(double{});
  if (dtype == dtype_of<std::int16_t>) return visit(std::int16_t{});
  if (dtype == dtype_of<std::complex<float>>) return visit(std::complex<float>{});
  if (dtype == dtype_of<std::complex<double>>) return visit(std::complex<double>{});
  throw Error(Error::Kind::invalid_argument,
              "the signals are of " + dtype.name() +
                  "; allowed: float32, float64 or int16, or complex64 or complex128");
}

/// A sample is stored as so many real numbers.
template <class Sample>
struct SampleParts {
  using Number = Sample;
  static constexpr std::size_t count = 1;
};
template <class Real>
struct SampleParts<std::complex<Real>> {
  using Number = Real;
  static constexpr std::size_t count = 2;
};

inline std::size_t parts_of(DType dtype) { return dtype.kind == DType::Kind::complex ? 2 : 1; }
/// The type of each of them.
inline DType number_type(DType dtype) {
  return parts_of(dtype) == 1 ? dtype : DType{DType::Kind::floating, dtype.bytes / 2};
}

template <class Sample>
PLANEFLOW_HOST_DEVICE double sample_value(Sample sample) {
  return std::is_same_v<Sample, std::int16_t> ? sample / 32768.0 : static_cast<double>(sample);
}

/// Enough about some samples to standardise them.
struct Moments {
  double count = 0;
  /// Its real part, and its imaginary part.
  double mean[2] = {};
  /// The sum of the squared distances from the mean.
  double squares = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double deviation() const { return sqrt(squares / count); }

  PLANEFLOW_HOST_DEVICE void merge(const Moments& other) {
    if (other.count == 0) return;
    const double share = other.count / (count + other.count);
    double between = 0;
    for (std::size_t part = 0; part < 2; ++part) {
      const double distance = other.mean[part] - mean[part];
      between += distance * distance;
      mean[part] += distance * share;
    }
    squares += other.squares + between * count * share;
    count += other.count;
  }
};

/// What is subtracted from the samples, in double, before they are rounded to float32.
enum class Centering {
  none,
  /// The mean, if it dwarfs the signal. It is for a transform that ignores the offset.
  large_mean,
  /// The tile's first sample. It is for a step that removes any offset.
  first_sample,
  mean,
};

/// What a chain wants done to its samples as they are rounded.
struct Rounding {
  Centering centering = Centering::none;
  /// Whether they are then divided by their standard deviation.
  bool standardizes = false;
  /// Whether padding is zeros of the centred signal, rather than of the stored one.
  bool pads_last = false;
  double gain = 1;
  /// Whether a tile's floats are followed by as many more, which hold what rounding took from each.
  bool keeps_remainders = false;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool needs_moments() const {
    return centering == Centering::large_mean || centering == Centering::mean;
  }
};

/// How the values of a tile follow from some stored samples. Positions count from the first of
/// those samples.
struct SampleWindow {
  std::size_t count = 0;
  /// Of the tile's first value. It wraps around if that lies before the signal's start.
  std::size_t start = 0;
  /// What stands for a sample beyond the stored ones.
  Edge edge = Edge::zeros;
  /// The samples whose moments count.
  Interval measured{};
  /// The length, with its padding, of the whole signal that the moments are for.
  std::size_t padded_length = 0;

  static SampleWindow all(std::size_t count) { return {count, 0, Edge::zeros, {0, count}, count}; }

  friend bool operator==(const SampleWindow&, const SampleWindow&) = default;
};

/// The stored samples of one tile, and where they go as float32.
struct LoadWork {
  struct Stored {
    const std::byte* data = nullptr;
    SampleWindow window{};
  };
  struct Rounded {
    float* data = nullptr;
    /// Of floats, which is two for each complex sample.
    std::size_t count = 0;

    [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t size() const { return count; }
  };

  Stored in;
  Rounded out;
};

/// Gives the floats of one `LoadWork`, whose samples have so many `parts` of the type `Number`.
template <class Number, std::size_t parts>
class SampleLoader {
 public:
  /// The moments are those of the signal's stored samples, if the rounding needs them.
  PLANEFLOW_HOST_DEVICE SampleLoader(const LoadWork::Stored& in, const Rounding& rounding,
                                     Moments moments)
      : numbers_(reinterpret_cast<const Number*>(in.data)),
        window_(in.window),
        factor_(rounding.gain),
        pads_last_(rounding.pads_last) {
    if (rounding.needs_moments()) {
      const auto length = static_cast<double>(window_.padded_length);
      if (!pads_last_) moments.merge({length - moments.count});
      moments.count = length;
    }
    for (std::size_t part = 0; part < parts; ++part)
      offset_[part] = offset(rounding, moments, part);
    if (rounding.standardizes) factor_ = moments.squares > 0 ? 1 / moments.deviation() : 0;
  }

  /// Of the number at this position among the stored ones.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float stored(std::size_t index) const {
    return static_cast<float>(scaled(sample_value(numbers_[index]), index % parts));
  }

  /// The tile's float at this position.
  PLANEFLOW_HOST_DEVICE float operator()(std::size_t index) const {
    return static_cast<float>(exact(index));
  }

  /// Sets that float and its remainder, in a tile that `keeps_remainders`.
  PLANEFLOW_HOST_DEVICE void split(std::size_t index, const LoadWork::Rounded& out) const {
    const double value = exact(index);
    const auto rounded = static_cast<float>(value);
    out.data[index] = rounded;
    out.data[out.count / 2 + index] = static_cast<float>(value - rounded);
  }

 private:
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double exact(std::size_t index) const {
    const std::size_t part = index % parts;
    return extended(window_.count, window_.start + index / parts, window_.edge,
                    [&](std::size_t sample) {
                      if (sample >= window_.count) return pads_last_ ? 0 : scaled(0, part);
                      return scaled(sample_value(numbers_[sample * parts + part]), part);
                    });
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double offset(const Rounding& rounding,
                                                    const Moments& moments,
                                                    std::size_t part) const {
    if (rounding.centering == Centering::none) return 0;
    if (rounding.centering == Centering::first_sample)
      return window_.count > 0 ? sample_value(numbers_[part]) : 0;
    const double mean = moments.mean[part];
    if (rounding.centering == Centering::mean) return mean;
    if (!(fabs(mean) > 64 * moments.deviation())) return 0;
    // Rounded if that is near enough, since whole numbers then stay exact.
    const double coarse = static_cast<float>(mean);
    return fabs(mean - coarse) > moments.deviation() ? mean : coarse;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double scaled(double value, std::size_t part) const {
    return (value - offset_[part]) * factor_;
  }

  const Number* numbers_;
  SampleWindow window_;
  double offset_[parts] = {};
  double factor_;
  bool pads_last_;
};

}  // namespace planeflow::detail
