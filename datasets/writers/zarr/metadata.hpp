#pragma once

#include "planes.hpp"
#include "writers/zarr/store.hpp"

namespace planeflow::datasets {

/// Writes all that stands around the chunks of the planes: their coordinates, labels and recipe, as
/// docs/zarr.md describes. Readers open the store from then on.
void write_zarr_metadata(const ZarrStore& store, const Planes& planes);

}  // namespace planeflow::datasets
