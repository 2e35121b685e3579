#pragma once

#include <planeflow/chunk.hpp>
#include <planeflow/tile.hpp>

namespace planeflow::detail {

/// The samples of a tile's columns.
PLANEFLOW_HOST_DEVICE inline const float* samples_of_columns(const TransformWork& work) {
  return work.in.data + (work.out.columns.first - work.in.held.first) * work.out.plane.channels;
}

void copy_samples_on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch);

}  // namespace planeflow::detail
