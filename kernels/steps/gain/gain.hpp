#pragma once

#include <string>
#include <vector>

#include "steps/arithmetic.hpp"

namespace planeflow::detail {

/// What a gain does to the values of each row.
struct RowGains {
  /// One for all rows, or one for each.
  std::vector<LinearMap> maps;
  /// Names these maps in a lane's state.
  std::string key;
};

/// There is a map for each row.
void row_gains_on_cuda(const RowGains& gains, const CudaChunk& chunk, const Batch<StepWork>& batch);

}  // namespace planeflow::detail
