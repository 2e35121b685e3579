#pragma once

// Each sample less the mean or the median of its column, on either back end.
//
// A median is found bit by bit: its key, as `ExtremeKeys` has them, gets each bit for which no more
// than half of the column lies below. That takes only comparisons and counts, which vectorise.

#include <planeflow/steps.hpp>

namespace planeflow::detail {

/// The host finds so many medians side by side, of a copy of their columns in the tile's scratch.
constexpr std::size_t median_columns = 32;

void subtract_means_on_host(const StepWork& work);
void subtract_medians_on_host(const StepWork& work);
void subtract_reference_on_cuda(Reference::Kind kind, const CudaChunk& chunk,
                                const Batch<StepWork>& batch);

}  // namespace planeflow::detail
