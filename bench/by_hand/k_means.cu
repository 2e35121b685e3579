// Ten passes of k-means over points that go to the GPU once. Both sides allocate their copy of the
// points, upload it and free it within the time.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "system.hpp"

namespace bench {
namespace clustering {
namespace {

constexpr unsigned dimensions = 32;
constexpr unsigned clusters = 64;
constexpr unsigned centre_values = clusters * dimensions;
/// Each cluster has the sums of its points' coordinates, and then their number.
constexpr unsigned sum_values = clusters * (dimensions + 1);
constexpr unsigned group = 256;
constexpr int passes = 10;

/// The coordinates are small integers, so the sums are exact in any order.
__global__ void add_to_nearest(const float* points, std::size_t count, const float* centres,
                               double* sums) {
  __shared__ float own_centres[centre_values];
  __shared__ int own_sums[sum_values];
  for (unsigned i = threadIdx.x; i < centre_values; i += group) own_centres[i] = centres[i];
  for (unsigned i = threadIdx.x; i < sum_values; i += group) own_sums[i] = 0;
  __syncthreads();
  const std::size_t step = std::size_t{gridDim.x} * group;
  for (std::size_t i = blockIdx.x * group + threadIdx.x; i < count; i += step) {
    alignas(float4) float point[dimensions];
    for (unsigned d = 0; d < dimensions / 4; ++d)
      reinterpret_cast<float4*>(point)[d] =
          reinterpret_cast<const float4*>(points + i * dimensions)[d];
    unsigned nearest = 0;
    float least = INFINITY;
    for (unsigned cluster = 0; cluster < clusters; ++cluster) {
      float distance = 0;
      for (unsigned d = 0; d < dimensions; ++d) {
        const float difference = point[d] - own_centres[cluster * dimensions + d];
        distance += difference * difference;
      }
      if (distance < least) nearest = cluster;
      least = fminf(least, distance);
    }
    int* sum = &own_sums[std::size_t{nearest} * (dimensions + 1)];
    for (unsigned d = 0; d < dimensions; ++d) atomicAdd(sum + d, int(point[d]));
    atomicAdd(sum + dimensions, 1);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < sum_values; i += group)
    atomicAdd(sums + i, double(own_sums[i]));
}

void launch_pass(const float* points, std::size_t count, const float* centres, double* sums,
                 cudaStream_t stream) {
  const auto blocks = unsigned(std::min<std::size_t>(count / group + 1, 2048));
  add_to_nearest<<<blocks, group, 0, stream>>>(points, count, centres, sums);
}

PLANEFLOW_HOST_DEVICE float mean_of(const double* sums, unsigned value) {
  const double* sum = sums + std::size_t{value} / dimensions * (dimensions + 1);
  return float(sum[value % dimensions] / sum[dimensions]);
}

__global__ void move_centres(const double* sums, float* centres) {
  const unsigned value = blockIdx.x * dimensions + threadIdx.x;
  centres[value] = mean_of(sums, value);
}

/// Point `i` lies near the centre of cluster `i % clusters`, and far from all others.
void scatter(std::span<float> points) {
  in_parallel(points.size(), 1U << 20U, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t cluster = i / dimensions % clusters;
      points[i] =
          float(40 * (cluster >> (i % dimensions % 6) & 1U) + i * 2'654'435'761U % 1009 % 7);
    }
  });
}

std::vector<float> true_means(std::span<const float> points) {
  std::vector<double> sums(centre_values);
  for (std::size_t i = 0; i < points.size(); ++i) sums[i % centre_values] += points[i];
  const std::size_t points_each = points.size() / centre_values;
  std::vector<float> means;
  means.reserve(sums.size());
  for (const double sum : sums) means.push_back(float(sum / double(points_each)));
  return means;
}

void race(Suite& suite, const std::string& name) {
  const std::size_t count = clusters * suite.scaled(1U << 17U);
  pf::PinnedArray<float> points(count * dimensions);
  scatter(points);
  const std::vector<float> expected = true_means(points);
  pf::PinnedArray<float> centres(centre_values);
  const auto checked = [&](const std::function<void()>& action) {
    std::copy_n(points.begin(), centre_values, centres.begin());
    const double seconds = seconds_of(action);
    require(std::ranges::equal(centres, expected), name);
    return seconds;
  };

  std::vector<double> upload_seconds;
  std::vector<double> pass_seconds;
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    const auto stage = [](const pf::CudaChunk& chunk, pf::Items<const float> some,
                          pf::Span<const float> from, pf::Span<double> sums) {
      launch_pass(some.data(), chunk.count, from.data(), sums.data(), chunk.stream);
    };
    std::optional<pf::Resident<float>> resident;
    upload_seconds.push_back(seconds_of([&] { resident = pipeline.resident(points); }));
    std::vector<double> sums(sum_values);
    pf::Report report;
    for (int pass = 0; pass < passes; ++pass) {
      report = pipeline.run(stage, pf::input(*resident, dimensions), pf::constant(centres),
                            pf::accumulate(sums));
      pass_seconds.push_back(report.wall_seconds);
      for (unsigned value = 0; value < centre_values; ++value)
        centres[value] = mean_of(sums.data(), value);
    }
    return report;
  };

  // The rival's first pass overlaps its upload, and its centres stay on the GPU until the end.
  const Stream copies = new_stream();
  const Stream kernels = new_stream();
  const Event uploaded = new_event();
  const auto their_centres = device_array<float>(centre_values);
  const auto their_sums = device_array<double>(sum_values);
  const auto by_hand = [&](std::size_t chunk) {
    const auto kept = device_array<float>(points.size());
    upload(their_centres.get(), centres.data(), centre_values, kernels.get());
    for (int pass = 0; pass < passes; ++pass) {
      cuda(cudaMemsetAsync(their_sums.get(), 0, sum_values * sizeof(double), kernels.get()));
      const std::size_t step = pass == 0 ? chunk : count;
      for (std::size_t first = 0; first < count; first += step) {
        const std::size_t some = std::min(step, count - first);
        float* at = kept.get() + first * dimensions;
        if (pass == 0) {
          upload(at, &points[first * dimensions], some * dimensions, copies.get());
          cuda(cudaEventRecord(uploaded.get(), copies.get()));
          cuda(cudaStreamWaitEvent(kernels.get(), uploaded.get()));
        }
        launch_pass(at, some, their_centres.get(), their_sums.get(), kernels.get());
      }
      move_centres<<<clusters, dimensions, 0, kernels.get()>>>(their_sums.get(),
                                                               their_centres.get());
    }
    download(centres.data(), their_centres.get(), centre_values, kernels.get());
    wait_for(kernels);
  };
  run_race(suite, {name, count, dimensions * sizeof(float), checked, planeflow, by_hand});
  if (upload_seconds.empty()) return;
  suite.record(name + ": planeflow's upload", points.size() * sizeof(float), upload_seconds);
  suite.record(name + ": one of planeflow's passes", points.size() * sizeof(float), pass_seconds);
  const auto kept = device_array<float>(points.size());
  suite.time_warm(name + ": a plain upload", points.size() * sizeof(float), [&] {
    return seconds_of([&] {
      upload(kept.get(), points.data(), points.size(), copies.get());
      wait_for(copies);
    });
  });
  suite.time_warm(name + ": a pass's kernel alone", points.size() * sizeof(float), [&] {
    return seconds_of([&] {
      launch_pass(kept.get(), count, their_centres.get(), their_sums.get(), kernels.get());
      wait_for(kernels);
    });
  });
}

}  // namespace
}  // namespace clustering

void k_means(Suite& suite, const std::string& name) {
  if (wants_race(suite, name)) clustering::race(suite, name);
}

}  // namespace bench
