#pragma once

// From the filtered values to the resampled samples, for both back ends.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "steps/filters/convolution.hpp"

namespace planeflow::detail {

/// The kernel is tabled at so many positions between two values, and is straight in between.
constexpr std::size_t interpolation_phases = 1024;

/// `interpolation_phases + 1` rows of `interpolation_taps` weights.
std::span<const float> interpolation_table();

/// The weights for a position of which `rest / out` lies between two values.
PLANEFLOW_HOST_DEVICE inline void interpolation_weights(const float* table, std::size_t rest,
                                                        std::size_t out,
                                                        float (&weights)[interpolation_taps]) {
  const double phase = static_cast<double>(rest) / static_cast<double>(out) * interpolation_phases;
  const auto below = static_cast<std::size_t>(phase < interpolation_phases ? phase : phase - 1);
  const auto share = static_cast<float>(phase - static_cast<double>(below));
  const float* row = table + below * interpolation_taps;
  for (unsigned tap = 0; tap < interpolation_taps; ++tap)
    weights[tap] = row[tap] + share * (row[tap + interpolation_taps] - row[tap]);
}

/// libsoxr works in stages, and each drops what the one before gave ahead of the signal's start.
/// That adds a weighted sum of the first samples to each of the first results.
struct StartCorrection {
  /// The first rows have the most weights, and the others few.
  std::size_t long_rows = 0;
  std::size_t long_columns = 0;
  std::size_t rows = 0;
  std::size_t short_columns = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Interval weights_of(std::size_t row) const {
    if (row < long_rows) return {row * long_columns, long_columns};
    return {long_rows * long_columns + (row - long_rows) * short_columns, short_columns};
  }
};

/// What is measured of libsoxr for one pair of rates.
struct ResamplerTables {
  /// The low-pass filter's taps. Their imaginary parts are for half a sample later.
  std::vector<std::complex<double>> taps;
  StartCorrection start{};
  std::vector<float> start_weights{};

  [[nodiscard]] std::size_t bytes() const {
    return taps.size() * sizeof(taps[0]) + start_weights.size() * sizeof(float);
  }
};

/// One line of a tile's output, and the filtered values that it is made of.
struct ResampledLine {
  PLANEFLOW_HOST_DEVICE ResampledLine(const ConvolutionForm& form, const StepWork& work,
                                      std::size_t number)
      : filtered(form.line(work, number)),
        columns(work.out.columns),
        stride(work.out.plane.channels),
        out(work.out.data + number / stride * work.out.width() + number % stride),
        computed(form.period.computed_length(work.in.plane.columns)),
        first_value(filtered.first * std::ptrdiff_t(form.phases()) + taps_before) {}

  /// The first of the values that a position's kernel covers.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE const float* values_at(Position position) const {
    return filtered.out + (static_cast<std::ptrdiff_t>(position.whole) - first_value);
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE float& result(std::size_t sample) const {
    return out[(sample - columns.first) * stride];
  }

  ConvolutionLine filtered;
  Interval columns;
  std::size_t stride;
  float* out;
  /// The samples from here on are 0.
  std::size_t computed;
  std::ptrdiff_t first_value;
};

/// Both take the filtered values from the tiles' scratch. `key` names the tables.
void interpolate_on_host(const ConvolutionForm& form, const ResamplerTables& tables,
                         const StepWork& work);
void interpolate_on_cuda(const ConvolutionForm& form, const ResamplerTables& tables,
                         const std::string& key, const CudaChunk& chunk,
                         const Batch<StepWork>& batch);

}  // namespace planeflow::detail
