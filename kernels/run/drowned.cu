// Finds samples of float64 in a GPU's memory that float32 would lose beside their offset.

#include "common/cuda_support.cuh"
#include "run/cuda_values.hpp"

namespace planeflow::detail {
namespace {

/// `SampleSpread::is_drowned`, for each thread of a block. An ordinary signal is known by its first
/// samples.
__device__ bool are_drowned(const double* numbers, std::size_t count) {
  double negated_least = -HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool loses_digits = false;
  for (std::size_t first = 0, step = blockDim.x; first < count; first += step, step *= 2) {
    for (std::size_t i = first + threadIdx.x; i < min(first + step, count); i += blockDim.x) {
      negated_least = fmax(negated_least, -numbers[i]);
      greatest = fmax(greatest, numbers[i]);
      loses_digits |= static_cast<float>(numbers[i]) != numbers[i];
    }
    negated_least = block_max(negated_least);
    greatest = block_max(greatest);
    if (!is_narrow_beside(greatest + negated_least, fmax(greatest, negated_least))) return false;
  }
  return __syncthreads_or(loses_digits) != 0 &&
         !is_flat_beside(greatest + negated_least, fmax(greatest, negated_least));
}

/// A block for each load.
__global__ void find_drowned(Batch<LoadWork> batch, std::size_t parts, Notes notes) {
  const LoadWork work = batch[blockIdx.x];
  if (!are_drowned(reinterpret_cast<const double*>(work.in.data), work.in.window.count * parts))
    return;
  if (notes.statistics == nullptr) {
    for (std::size_t i = threadIdx.x; i < work.out.count; i += blockDim.x) work.out.data[i] = NAN;
  } else if (threadIdx.x == 0) {
    notes.statistics->note(notes.planes[blockIdx.x], Fault::drowned);
  }
}

}  // namespace

void note_drowned(const Batch<LoadWork>& batch, std::size_t parts, const Notes& notes,
                  cudaStream_t stream) {
  find_drowned<<<static_cast<unsigned>(batch.count()), block_threads, 0, stream>>>(batch, parts,
                                                                                   notes);
}

}  // namespace planeflow::detail
