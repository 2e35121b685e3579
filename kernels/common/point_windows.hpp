#pragma once

// The windows in which pyts averages a signal down to fewer points.

#include <cstddef>
#include <optional>

#include <planeflow/transform.hpp>

namespace planeflow::detail {

/// The bounds are a truncated `numpy.linspace`, whose rounding can move one by a sample.
PLANEFLOW_HOST_DEVICE inline Interval point_window(std::size_t length, std::size_t points,
                                                   std::size_t point) {
  const double step = static_cast<double>(length) / static_cast<double>(points);
  const auto begin = static_cast<std::size_t>(static_cast<double>(point) * step);
  const std::size_t end = point + 1 == points
                              ? length
                              : static_cast<std::size_t>(static_cast<double>(point + 1) * step);
  return {begin, end - begin};
}

/// Each point stands at the middle of its window.
inline Axes point_axes(std::size_t length, std::size_t points, std::optional<double> sample_rate) {
  const double step = static_cast<double>(length) / static_cast<double>(points);
  const Axis time = Axis::time(sample_rate, (step - 1) / 2, step);
  return {time, time};
}

}  // namespace planeflow::detail
