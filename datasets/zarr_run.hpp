#pragma once

#include <planeflow/datasets.hpp>

namespace planeflow::datasets {

/// `run` for an output OUT.zarr.
Summary run_into_zarr(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
                      const RunOptions& options);

}  // namespace planeflow::datasets
