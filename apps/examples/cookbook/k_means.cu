// k-means. The points go to the GPU once, and each pass is a job over them.

#include <cmath>
#include <cstddef>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t dimensions = 3;
constexpr std::size_t clusters = 4;
/// A cluster's sums are those of its points' coordinates, and then their number.
constexpr std::size_t sums_each = dimensions + 1;

PLANEFLOW_HOST_DEVICE std::size_t nearest_to(pf::Span<const float> point,
                                             pf::Span<const float> centres) {
  std::size_t nearest = 0;
  float least = INFINITY;
  for (std::size_t cluster = 0; cluster < clusters; ++cluster) {
    float distance = 0;
    for (std::size_t d = 0; d < dimensions; ++d) {
      const float difference = point[d] - centres[cluster * dimensions + d];
      distance += difference * difference;
    }
    if (distance >= least) continue;
    nearest = cluster;
    least = distance;
  }
  return nearest;
}

#ifdef __CUDACC__
__global__ void sum_clusters(pf::Items<const float> points, pf::Span<const float> centres,
                             pf::Span<double> sums) {
  __shared__ double own[clusters * sums_each];
  if (threadIdx.x < sums.size()) own[threadIdx.x] = 0;
  __syncthreads();
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < points.count(); i += step) {
    double* sum = &own[nearest_to(points[i], centres) * sums_each];
    for (std::size_t d = 0; d < dimensions; ++d) atomicAdd(sum + d, double{points[i][d]});
    atomicAdd(sum + dimensions, 1.0);
  }
  __syncthreads();
  if (threadIdx.x < sums.size()) atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
}
#endif

struct SumClusters {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> points,
                  pf::Span<const float> centres, pf::Span<double> sums) const {
    sum_clusters<<<1024, 256, 0, chunk.stream>>>(points, centres, sums);
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> points,
                  pf::Span<const float> centres, pf::Span<double> sums) const {
    for (std::size_t i = 0; i < chunk.count; ++i) {
      double* sum = &sums[nearest_to(points[i], centres) * sums_each];
      for (std::size_t d = 0; d < dimensions; ++d) sum[d] += points[i][d];
      sum[dimensions] += 1;
    }
  }
};

/// A centre that has no points stays where it is.
void move_to_means(std::vector<float>& centres, const std::vector<double>& sums) {
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const double* sum = &sums[i / dimensions * sums_each];
    if (sum[dimensions] > 0) centres[i] = float(sum[i % dimensions] / sum[dimensions]);
  }
}

}  // namespace

int main() try {
  // Each coordinate of a point lies from 2 below to 2 above that of its cluster's centre.
  const std::vector<float> expected{0, 0, 0, 20, 0, 0, 0, 20, 0, 0, 0, 20};
  std::vector<float> points(50'000 * expected.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = expected[i % expected.size()] + float(i % 5) - 2;
  std::vector<float> centres{-1, -1, -1, 1, 0, 0, 0, 1, 0, 0, 0, 1};

  pf::Pipeline pipeline;
  pf::Report report;
  const auto resident = pipeline.resident(points);
  std::vector<double> sums(clusters * sums_each);
  for (int pass = 0; pass < 10; ++pass) {
    report = pipeline.run(SumClusters(), pf::input(resident, dimensions), pf::constant(centres),
                          pf::accumulate(sums));
    move_to_means(centres, sums);
  }

  check_result(report, centres == expected);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
