#pragma once

// The mathematics of `Normalize`, for both back ends.

#include <cmath>
#include <cstddef>

#include <planeflow/step.hpp>

namespace planeflow::detail {

/// Of the distances of some values from one of them, so that a large mean costs no digits.
struct DistanceSums {
  double count = 0;
  double distances = 0;
  double squares = 0;

  PLANEFLOW_HOST_DEVICE void add(float value, double pivot) {
    const bool counts = !std::isnan(value);
    const double distance = counts ? value - pivot : 0;
    count += counts ? 1 : 0;
    distances += distance;
    squares += distance * distance;
  }
};

/// The rows that share a mean: one of a tile, or all.
class NormalizedRows {
 public:
  PLANEFLOW_HOST_DEVICE NormalizedRows(const TileView<const float>& in, Interval rows)
      : data_(&in(rows.first, 0)),
        width_(in.columns.count),
        own_(in.plane.columns - in.padding),
        pivot_(std::isnan(data_[0]) ? 0 : data_[0]) {}

  /// The columns that are not padding.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t own() const { return own_; }

  /// `row` counts among these rows.
  PLANEFLOW_HOST_DEVICE void add_to(DistanceSums& sums, std::size_t row, std::size_t column) const {
    sums.add(data_[row * width_ + column], pivot_);
  }

  /// From the sums of all own values.
  PLANEFLOW_HOST_DEVICE void settle(const DistanceSums& sums, double ddof, double epsilon) {
    const double shift = sums.distances / sums.count;
    const double squares = sums.squares - shift * sums.distances;
    mean_ = pivot_ + shift;
    const bool is_constant = sums.count <= ddof || squares <= 0;
    factor_ = is_constant ? 0 : 1 / (sqrt(squares / (sums.count - ddof)) + epsilon);
  }

  PLANEFLOW_HOST_DEVICE float operator()(std::size_t row, std::size_t column) const {
    if (column >= own_) return 0;
    return static_cast<float>((data_[row * width_ + column] - mean_) * factor_);
  }

 private:
  const float* data_;
  std::size_t width_;
  std::size_t own_;
  double pivot_;
  double mean_ = 0;
  double factor_ = 0;
};

struct Normalization {
  bool by_row = false;
  double ddof = 0;
  double epsilon = 0;
};

void normalize_on_cuda(const Normalization& normalization, const CudaChunk& chunk,
                       const Batch<StepWork>& batch);

}  // namespace planeflow::detail
