#pragma once

// Which bins lie in which band, for both back ends.

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/steps.hpp>

namespace planeflow::detail {

/// The bins of one band. Its mean is the sum of each bin times its `weight`.
struct BandBins {
  Interval bins{};
  /// Of the first bin, of the last if that is another one, and of each between them.
  double first_weight = 0;
  double last_weight = 0;
  double inner_weight = 0;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE double weight(std::size_t bin) const {
    if (bin == bins.first) return first_weight;
    return bin + 1 == bins.end() ? last_weight : inner_weight;
  }
};

struct BandTable {
  BandTable() = default;
  /// For so many bins, `spacing` Hz apart from 0 on. No band reaches beyond `highest` Hz.
  BandTable(Bands::Kind kind, std::size_t bins, double spacing, double highest);

  std::vector<BandBins> bands;
  /// In Hz.
  std::vector<double> centres;
  /// Names this table in a lane's state.
  std::string key;
};

void bands_on_cuda(const BandTable& table, const CudaChunk& chunk, const Batch<StepWork>& batch);

}  // namespace planeflow::detail
