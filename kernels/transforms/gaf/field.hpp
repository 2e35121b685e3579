#pragma once

// The angular field's mathematics, for both back ends. Each point of the averaged signal becomes
// an angle, and the plane holds the cosine of each sum or the sine of each difference.

#include <cfloat>
#include <cmath>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/gaf.hpp>

#include "common/point_windows.hpp"

namespace planeflow::detail {

struct FieldParameters {
  /// 0 for the signal's length.
  std::size_t size = 0;
  bool difference = false;
  /// Of the range that the means are mapped onto. With no width, they stay as they are.
  double lowest = 0;
  double width = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t points(std::size_t length) const {
    return size > 0 ? size : length;
  }
};

PLANEFLOW_HOST_DEVICE inline double window_mean(Span<const float> signal, std::size_t points,
                                                std::size_t point) {
  const Interval window = point_window(signal.size(), points, point);
  double sum = 0;
  for (std::size_t i = window.first; i < window.end(); ++i) sum += signal[i];
  return sum / static_cast<double>(window.count);
}

/// Maps the means onto the range, in scikit-learn's steps: the root below magnifies their last bit.
class AngleScale {
 public:
  PLANEFLOW_HOST_DEVICE AngleScale(const FieldParameters& parameters, double least,
                                   double greatest) {
    if (parameters.width == 0) {
      // Samples in a GPU's memory have not been checked.
      if (least < -1 || greatest > 1) factor_ = NAN;
      return;
    }
    // scikit-learn's bound for a constant is absolute, and so flattens signals in very small units.
    const bool is_constant = greatest - least <= 10 * DBL_EPSILON * fmin(fabs(least), 1.0);
    factor_ = parameters.width / (is_constant ? 1 : greatest - least);
    offset_ = parameters.lowest - least * factor_;
  }

  PLANEFLOW_HOST_DEVICE void store(double mean, float& cosine, float& sine) const {
    const double value = mean * factor_ + offset_;
    const double rest = 1 - value * value;
    cosine = static_cast<float>(value);
    sine = static_cast<float>(sqrt(rest > 0 ? rest : 0));
  }

 private:
  double factor_ = 1;
  double offset_ = 0;
};

struct Field {
  const float* cosines;
  const float* sines;
  bool difference;

  PLANEFLOW_HOST_DEVICE float operator()(std::size_t row, std::size_t column) const {
    const float* first = difference ? sines : cosines;
    const float* second = difference ? cosines : sines;
    return first[row] * cosines[column] - second[row] * sines[column];
  }
};

void field_on_host(FieldParameters parameters, const TransformWork& work, Span<std::byte> scratch);
void field_on_cuda(FieldParameters parameters, const CudaChunk& chunk,
                   const Batch<TransformWork>& batch, Span<std::byte> scratch);

/// Both back ends keep each point's mean, cosine and sine in scratch.
constexpr std::size_t field_bytes_per_point = sizeof(double) + 2 * sizeof(float);
constexpr std::size_t field_alignment_slack = 3 * buffer_alignment;

}  // namespace planeflow::detail
