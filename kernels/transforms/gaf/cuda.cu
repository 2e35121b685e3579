#include <planeflow/scratch.hpp>

#include "common/cuda_support.cuh"
#include "transforms/gaf/field.hpp"

namespace planeflow::detail {
namespace {

/// The angles of a launch's signals, `stride` points apart.
struct Angles {
  FieldParameters parameters;
  double* means;
  float* cosines;
  float* sines;
  std::size_t stride;

  __device__ Field operator()(const TransformWork& /*work*/, std::size_t line) const {
    return {cosines + line * stride, sines + line * stride, parameters.difference};
  }
};

__global__ void find_angles(Batch<TransformWork> batch, std::size_t first, Angles angles) {
  const Span<const float> signal = batch[first + blockIdx.x].in.values();
  const std::size_t points = angles.parameters.points(signal.size());
  const std::size_t start = blockIdx.x * angles.stride;
  double least = DBL_MAX;
  double greatest = -DBL_MAX;
  for (std::size_t p = threadIdx.x; p < points; p += blockDim.x) {
    const double mean = angles.means[start + p] = window_mean(signal, points, p);
    least = fmin(least, mean);
    greatest = fmax(greatest, mean);
  }
  least = -block_max(-least);
  const AngleScale scale(angles.parameters, least, block_max(greatest));
  for (std::size_t p = start + threadIdx.x; p < start + points; p += blockDim.x) {
    scale.store(angles.means[p], angles.cosines[p], angles.sines[p]);
  }
}

}  // namespace

void field_on_cuda(FieldParameters parameters, const CudaChunk& chunk,
                   const Batch<TransformWork>& batch, Span<std::byte> scratch) {
  const std::size_t room = (scratch.size() - field_alignment_slack) / field_bytes_per_point;
  const std::size_t longest =
      largest_in(batch, [](const TransformWork& work) { return work.in.length; });
  const Angles angles{parameters, carve<double>(scratch, room), carve<float>(scratch, room),
                      carve<float>(scratch, room), parameters.points(longest)};
  dim3 grid = grid_for_tiles(batch);
  for (std::size_t first = 0; first < batch.count(); first += grid.x) {
    grid.x = static_cast<unsigned>(std::min(room / angles.stride, batch.count() - first));
    find_angles<<<grid.x, block_threads, 0, chunk.stream>>>(batch, first, angles);
    fill_tiles<<<grid, block_threads, 0, chunk.stream>>>(batch, first, angles);
  }
}

}  // namespace planeflow::detail
