#pragma once

// From samples as they are stored to the float32 that a transform sees, for both back ends.

#include <cmath>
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
  throw Error(Error::Kind::invalid_argument,
              "the signals are of " + dtype.name() + "; allowed: float32, float64 or int16");
}

template <class Sample>
PLANEFLOW_HOST_DEVICE double sample_value(Sample sample) {
  return std::is_same_v<Sample, std::int16_t> ? sample / 32768.0 : static_cast<double>(sample);
}

/// Enough about some samples to standardise them.
struct Moments {
  double count = 0;
  double mean = 0;
  /// The sum of the squared distances from the mean.
  double squares = 0;

  void merge(const Moments& other) {
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + distance * distance * count * share;
    mean += distance * share;
    count += other.count;
  }
};

/// What is done to a sample, in double, before it is rounded.
struct Scaling {
  double offset = 0;
  double factor = 1;

  Scaling() = default;
  PLANEFLOW_HOST_DEVICE explicit Scaling(const Moments& moments)
      : offset(moments.mean),
        factor(moments.squares > 0 ? 1 / sqrt(moments.squares / moments.count) : 0) {}

  template <class Sample>
  PLANEFLOW_HOST_DEVICE float operator()(Sample sample) const {
    return static_cast<float>((sample_value(sample) - offset) * factor);
  }
};

/// The stored samples of one tile, and where they go as float32.
struct LoadWork {
  struct Stored {
    const std::byte* data = nullptr;
  };
  struct Rounded {
    float* data = nullptr;
    std::size_t count = 0;

    [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t size() const { return count; }
  };

  Stored in;
  Rounded out;
};

}  // namespace planeflow::detail
