#pragma once

#include <planeflow/datasets.hpp>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// `run` for an output OUT.zarr.
Summary run_into_zarr(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
                      const RunOptions& options);

// A timeline's output of another kind grows in a store in its workspace. There, ranks share its
// columns and a later run keeps them, which they could not in a plane that is stored row by row.

/// Makes the chunks that this store lacks, and adds to the summary. Every rank calls it.
void make_blocks(const Planes& planes, const Workspace& workspace, bool traces,
                 const RunOptions& options, Pipeline& pipeline, Summary& summary);
/// Whether the store has any chunk.
bool has_blocks(const Workspace& workspace);
/// Writes and syncs all planes, once the store has all chunks.
void copy_blocks(const Planes& planes, const Workspace& workspace, Writer& writer);

}  // namespace planeflow::datasets
