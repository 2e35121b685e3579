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

  void merge(const Moments& other) {
    const double share = other.count / (count + other.count);
    double between = 0;
    for (const std::size_t part : {0U, 1U}) {
      const double distance = other.mean[part] - mean[part];
      between += distance * distance;
      mean[part] += distance * share;
    }
    squares += other.squares + between * count * share;
    count += other.count;
  }
};

/// What a chain wants done to its samples as they are rounded to float32.
struct Rounding {
  bool standardizes = false;
  /// Whether an offset that dwarfs the signal goes, since the transform ignores it.
  bool removes_offset = false;
  double gain = 1;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE bool needs_moments() const {
    return standardizes || removes_offset;
  }
};

/// What is done to a sample, in double, before it is rounded.
struct Scaling {
  double offset[2] = {};
  double factor = 1;

  Scaling() = default;
  /// The moments are the signal's, if the rounding needs them.
  PLANEFLOW_HOST_DEVICE Scaling(const Rounding& rounding, const Moments& moments)
      : factor(rounding.gain) {
    if (rounding.standardizes) {
      offset[0] = moments.mean[0];
      offset[1] = moments.mean[1];
      factor = moments.squares > 0 ? 1 / moments.deviation() : 0;
    } else if (rounding.removes_offset && fabs(moments.mean[0]) > 64 * moments.deviation()) {
      // Rounded if that is near enough, since whole numbers then stay exact.
      const double coarse = static_cast<float>(moments.mean[0]);
      const double rest = moments.mean[0] - coarse;
      offset[0] = fabs(rest) > moments.deviation() ? moments.mean[0] : coarse;
    }
  }

  template <class Number>
  PLANEFLOW_HOST_DEVICE float operator()(Number number, std::size_t part) const {
    return static_cast<float>((sample_value(number) - offset[part]) * factor);
  }
};

/// The stored samples of one tile, and where they go as float32.
struct LoadWork {
  struct Stored {
    const std::byte* data = nullptr;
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

}  // namespace planeflow::detail
