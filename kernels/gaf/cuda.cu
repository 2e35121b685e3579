#include "common/cuda_support.cuh"
#include "gaf/field.hpp"

namespace planeflow::detail {
namespace {

constexpr std::size_t bytes_per_point = sizeof(double) + 2 * sizeof(float);
constexpr std::size_t largest_tile = MiB;
constexpr std::size_t alignment_slack = 3 * buffer_alignment;

/// The angles of the signals from `first` on, `stride` points apart.
struct Angles {
  FieldParameters parameters;
  Items<const float> signals;
  double* means;
  float* cosines;
  float* sines;
  std::size_t first = 0;
  std::size_t stride = 0;

  __device__ Field operator()(std::size_t line) const {
    return {cosines + line * stride, sines + line * stride,
            parameters.points(signals.length(first + line)), parameters.difference};
  }
};

__global__ void find_angles(Angles angles) {
  const Span<const float> signal = angles.signals[angles.first + blockIdx.x];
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
  const AngleScale scale(least, block_max(greatest));
  for (std::size_t p = start + threadIdx.x; p < start + points; p += blockDim.x) {
    scale.store(angles.means[p], angles.cosines[p], angles.sines[p]);
  }
}

void launch(FieldParameters parameters, const CudaChunk& chunk, const Work& work) {
  Span<std::byte> scratch = work.scratch;
  const std::size_t tile = (scratch.size() - alignment_slack) / bytes_per_point;
  Angles angles{parameters, work.signals, carve<double>(scratch, tile), carve<float>(scratch, tile),
                carve<float>(scratch, tile)};
  for_each_run(
      work.signals, SIZE_MAX, [&](std::size_t first, std::size_t count, std::size_t longest) {
        angles.stride = parameters.points(longest);
        for (angles.first = first; angles.first < first + count;
             angles.first += tile / angles.stride) {
          const std::size_t lines = std::min(tile / angles.stride, first + count - angles.first);
          find_angles<<<static_cast<unsigned>(lines), block_threads, 0, chunk.stream>>>(angles);
          const dim3 grid = grid_for_lines(lines, largest_plane(work.planes, angles.first, lines));
          fill_planes<<<grid, block_threads, 0, chunk.stream>>>(work.planes, angles.first,
                                                                work.first_row, angles);
        }
      });
}

}  // namespace

void add_cuda_path(Transform& transform, FieldParameters parameters) {
  transform.on_cuda = [parameters](const CudaChunk& chunk, const Work& work) {
    launch(parameters, chunk, work);
  };
  transform.device_scratch = [parameters](const JobSize& job) {
    const std::size_t points = parameters.points(job.longest);
    const std::size_t wanted = std::min({std::min(job.signals, largest_tile) * points, largest_tile,
                                         job.scratch_allowance / 4 / bytes_per_point});
    return std::max(wanted, points) * bytes_per_point + alignment_slack;
  };
}

}  // namespace planeflow::detail
