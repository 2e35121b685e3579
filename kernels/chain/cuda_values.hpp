#pragma once

// The kernels that the stage itself needs. Each function enqueues its work on `stream`.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <span>

#include "chain/findings.hpp"
#include "chain/samples.hpp"
#include "chain/values.hpp"

namespace planeflow::detail {

/// Copies a multiple of 8 bytes to the device as launch parameters, so that they have been read
/// when this returns. CUDA does not promise that of an asynchronous copy.
void upload_by_launch(std::span<const std::byte> bytes, void* to, cudaStream_t stream);

void find_moments(DType dtype, const Batch<LoadWork>& batch, Moments* moments, cudaStream_t stream);
/// Standardises too, if there are moments for each tile.
void round_samples(DType dtype, const Batch<LoadWork>& batch, const Moments* moments,
                   cudaStream_t stream);

/// Where `find_extremes` notes what it saw, if there are `findings`.
struct Notes {
  LaneFindings* findings = nullptr;
  std::size_t level = 0;
  bool for_float16 = false;
  /// Of the batch's first tile. Those of the others follow.
  std::size_t first_signal = 0;
};

/// Of each tile's `in`. `keys` is scratch for as many.
void find_extremes(const Batch<StepWork>& batch, ExtremeKeys* keys, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream);

/// Its first and its last part, for a kernel that raises the keys itself. An extreme whose key was
/// not raised is NaN.
void clear_keys(ExtremeKeys* keys, std::size_t count, cudaStream_t stream);
void read_extremes(const ExtremeKeys* keys, std::size_t count, Extremes* extremes,
                   const Notes& notes, cudaStream_t stream);

/// Converts each tile's `in`, and packs the results as those are. `uint8` spreads `span`, or else
/// the tile's extremes.
void convert_values(const Batch<StepWork>& batch, DType dtype, std::optional<Extremes> span,
                    std::byte* out, cudaStream_t stream);

}  // namespace planeflow::detail
