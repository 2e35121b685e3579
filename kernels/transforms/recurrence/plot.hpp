#pragma once

// The recurrence plot's mathematics, for both back ends.

#include <cmath>

#include <planeflow/recurrence.hpp>

namespace planeflow::detail {

struct Embedding {
  std::size_t dimension = 1;
  std::size_t delay = 1;
  /// Negative for none.
  double threshold = -1;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t states(std::size_t length) const {
    return length - (dimension - 1) * delay;
  }

  /// In double, which no float32 difference can overflow or underflow when it is squared.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE double term(const float* signal, std::size_t row,
                                                  std::size_t column, std::size_t axis) const {
    const double difference = double{signal[row + axis * delay]} - signal[column + axis * delay];
    return difference * difference;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double squared_distance(const float* signal, std::size_t row,
                                                              std::size_t column) const {
    double sum = 0;
    for (std::size_t axis = 0; axis < dimension; ++axis) sum += term(signal, row, column, axis);
    return sum;
  }

  [[nodiscard]] PLANEFLOW_HOST_DEVICE float value(double distance) const {
    return static_cast<float>(threshold >= 0 ? (distance < threshold ? 1.0 : 0.0) : distance);
  }
};

/// The plot of a signal whose states are single samples, where no root is needed.
struct PlainPlot {
  Embedding embedding;
  const float* signal = nullptr;

  PLANEFLOW_HOST_DEVICE float operator()(std::size_t row, std::size_t column) const {
    return embedding.value(fabs(double{signal[row]} - signal[column]));
  }
};

void plot_on_host(Embedding embedding, const TransformWork& work);
void plot_on_cuda(Embedding embedding, const CudaChunk& chunk, const Batch<TransformWork>& batch);

}  // namespace planeflow::detail
