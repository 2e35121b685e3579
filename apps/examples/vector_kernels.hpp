#pragma once

// The kernels of huge_vector.cu, which planeflow-bench times.

#include <cstddef>
#include <cstdint>

#include "each_item.hpp"

namespace examples {

/// For `elementwise`. The input's halo puts the earlier samples just before `x`.
struct Fir {
  PLANEFLOW_HOST_DEVICE float operator()(const float& x, pf::Span<const float> taps) const {
    float sum = 0;
    for (std::size_t k = 0; k < taps.size(); ++k) sum += taps[k] * *(&x - k);
    return sum;
  }
};

/// A row of a matrix with `reach` diagonals on each side, stored row by row.
struct BandedRow {
  static constexpr std::size_t reach = 2;
  static constexpr std::size_t width = 2 * reach + 1;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t row, std::size_t i,
                                        pf::Span<const float> matrix, pf::Items<const float> x,
                                        pf::Items<float> y) const {
    const float* near = x.data() + i - reach;
    float sum = 0;
    for (std::size_t k = 0; k < width; ++k) sum += matrix[row * width + k] * near[k];
    y.data()[i] = sum;
  }
};

struct Entry {
  std::uint32_t column;
  float value;
};

/// A row of a sparse matrix with `width` entries anywhere, so it needs all of x.
struct SparseRow {
  static constexpr std::size_t width = 3;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t row, std::size_t i,
                                        pf::Span<const Entry> matrix, pf::Span<const float> x,
                                        pf::Items<float> y) const {
    float sum = 0;
    for (std::size_t k = row * width; k < (row + 1) * width; ++k)
      sum += matrix[k].value * x[matrix[k].column];
    y.data()[i] = sum;
  }
};

}  // namespace examples
