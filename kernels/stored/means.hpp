#pragma once

// From the rows of some channels to their mean.

#include <cstddef>
#include <span>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/storage.hpp>

namespace planeflow::detail {

struct RowMean {
  /// `rows` x `count`, packed.
  const float* from = nullptr;
  std::size_t rows = 0;
  std::size_t count = 0;
  float* to = nullptr;
  /// Sums of squares, of stretches without their offsets: the mean's, and those of all rows.
  double of_mean = 0;
  double of_rows = 0;

  /// With a margin, since the source has the last word and takes other stretches.
  [[nodiscard]] bool may_cancel() const {
    return of_mean * static_cast<double>(rows) < 2 * least_power_of_mean * of_rows;
  }
};

/// Each stretch of so many samples loses its offset.
constexpr std::size_t mean_stretch = 4096;

/// Sets the means and the works' sums. `table` is scratch for a copy of the works.
void take_means(const HostChunk& chunk, std::span<RowMean> works, RowMean* table);
/// The same for works that point into device memory, as `table` does. Waits for `chunk.stream`.
void take_means(const CudaChunk& chunk, std::span<RowMean> works, RowMean* table);

}  // namespace planeflow::detail
