#pragma once

#include <planeflow/datasets.hpp>

#include "writers/zarr/store.hpp"

namespace planeflow::datasets {

/// What the store holds and lacks, and how to finish it. It is readable once it is whole.
Inspection inspect_store(const ZarrStore& store);

}  // namespace planeflow::datasets
