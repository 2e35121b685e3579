#pragma once

#include <planeflow/planeflow.hpp>

namespace examples {

namespace pf = planeflow;

/// A light kernel for `elementwise`, which several examples and planeflow-bench share.
struct Scale {
  PLANEFLOW_HOST_DEVICE float operator()(float x) const { return 2 * x + 1; }
};

}  // namespace examples
