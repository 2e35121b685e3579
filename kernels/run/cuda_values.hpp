#pragma once

// The kernels that the stage itself needs. Each function enqueues its work on `stream`.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <span>

#include "common/values.hpp"
#include "plan/batching.hpp"
#include "run/statistics.hpp"

namespace planeflow::detail {

/// Copies a multiple of 8 bytes to the device as launch parameters, so that they have been read
/// when this returns. CUDA does not promise that of an asynchronous copy.
void upload_by_launch(std::span<const std::byte> bytes, void* to, cudaStream_t stream);

void find_moments(DType dtype, const Batch<LoadWork>& batch, Moments* moments, cudaStream_t stream);
/// `moments` has those of each tile, if the rounding needs them.
void round_samples(DType dtype, const Batch<LoadWork>& batch, const Rounding& rounding,
                   const Moments* moments, cudaStream_t stream);

/// Where a kernel notes what it saw, if there are `statistics`.
struct Notes {
  LaneStatistics* statistics = nullptr;
  std::size_t level = 0;
  PeakRule rule{};
  PlaneNumbers planes{};
};

/// Of loads of float64 whose samples float32 loses beside their offset. Without statistics to note
/// that in, it turns their rounded samples into NaN.
void note_drowned(const Batch<LoadWork>& batch, std::size_t parts, const Notes& notes,
                  cudaStream_t stream);
/// Notes a plane of powers that is all zeros, as its `extremes` say, because its samples are small.
void note_vanished(const Batch<TransformWork>& batch, std::size_t parts, const Extremes* extremes,
                   const Notes& notes, cudaStream_t stream);
/// Notes a plane that has underflowed. It reads only the planes of signals that are small enough
/// for that, under a transform that squares them.
void note_underflow(const Batch<TransformWork>& batch, std::size_t parts, const Notes& notes,
                    cudaStream_t stream);
/// Notes a signal with a sample that is NaN or beyond the limit.
void note_too_large(const Batch<TransformWork>& batch, std::size_t parts, float limit,
                    const Notes& notes, cudaStream_t stream);
/// Fills each tile with NaN if one of its samples, of `parts` floats each, is not finite.
void spread_nan(const Batch<TransformWork>& batch, std::size_t parts, cudaStream_t stream);

/// Of each tile's `in`. `keys` is scratch for as many.
void find_extremes(const Batch<StepWork>& batch, ExtremeKeys* keys, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream);

/// Its first and its last part, for a kernel that raises the keys itself. An extreme whose key was
/// not raised is NaN.
void clear_keys(ExtremeKeys* keys, std::size_t count, cudaStream_t stream);
void read_extremes(const ExtremeKeys* keys, std::size_t count, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream);

/// Converts each tile's `in`, and packs the results as those are. `uint8` spreads `span`, or else
/// the tile's extremes, and notes a value that is not finite.
void convert_values(const Batch<StepWork>& batch, DType dtype, std::optional<Extremes> span,
                    std::byte* out, const Notes& notes, cudaStream_t stream);

}  // namespace planeflow::detail
