// The main job's transform, and then a kernel of the user's that sums each row of each plane.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "planes.hpp"

namespace bench {
namespace {

constexpr unsigned block = 512;

/// A block for each row. `columns` is a multiple of 4.
__global__ void sum_rows(const float* planes, std::size_t columns, float* sums) {
  __shared__ float partial[block];
  const auto* row = reinterpret_cast<const float4*>(planes + blockIdx.x * columns);
  float sum = 0;
  for (std::size_t i = threadIdx.x; i < columns / 4; i += block) {
    const float4 four = row[i];
    sum += four.x + four.y + four.z + four.w;
  }
  partial[threadIdx.x] = sum;
  for (unsigned half = block / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

/// From the planes of the host back end.
std::vector<float> expected_sums(const PlaneJob& job) {
  pf::HostArray<float> planes(job.size());
  pf::Pipeline host({.backend = pf::Backend::host});
  job.run(host, std::span(planes));
  std::vector<float> sums(job.size() / job.length);
  in_parallel(sums.size(), 1, [&](std::size_t row, std::size_t end) {
    sums[row] = float(
        std::accumulate(planes.begin() + row * job.length, planes.begin() + end * job.length, 0.0));
  });
  return sums;
}

}  // namespace

// The transform can only be called from a stage. So the rival is a job too, but one whose signals
// are on the device already, on three lanes, with planes and results in buffers of its own.
void reduced_planes(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  const PlaneJob job = main_job(suite, 100);
  const std::size_t plane = job.plane_size();
  const std::size_t rows = plane / job.length;
  const std::size_t scratch = pf::enqueue_scratch_bytes(job.chain, job.count, job.length);
  const std::vector<float> expected = expected_sums(job);
  const pf::Registration pinned_signals(job.signals);
  pf::PinnedArray<float> sums(expected.size());

  const auto reduce = [&](const pf::CudaChunk& chunk, pf::Items<const float> signals, float* planes,
                          float* out) {
    pf::enqueue(chunk, job.chain, signals, pf::Span(planes, chunk.count * plane));
    sum_rows<<<static_cast<unsigned>(chunk.count * rows), block, 0, chunk.stream>>>(
        planes, job.length, out);
  };
  const auto checked = [&](const std::function<void()>& action) {
    std::ranges::fill(sums, -1.0F);
    const double seconds = seconds_of(action);
    const float tolerance = 1e-4F * std::ranges::max(expected);
    const auto close = [&](float a, float b) { return std::abs(a - b) <= tolerance; };
    require(std::ranges::equal(sums, expected, close), name);
    return seconds;
  };
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return pipeline.run(
        {.scratch_bytes_per_item = plane * sizeof(float), .scratch_bytes_per_chunk = scratch},
        [&](const pf::CudaChunk& chunk, pf::Items<const float> signals, pf::Items<float> out) {
          reduce(chunk, signals, chunk.scratch<float>(chunk.count * plane), out.data());
        },
        pf::input(job.signals, job.length), pf::output(sums, rows));
  };

  constexpr std::size_t lanes = 3;
  const std::size_t most = std::min<std::size_t>(job.count, 8);
  const auto signals = device_array<float>(job.signals.size());
  const auto planes = device_array<float>(lanes * most * plane);
  const auto results = device_array<float>(sums.size());
  upload(signals.get(), job.signals.data(), job.signals.size(), nullptr);
  cuda(cudaDeviceSynchronize());
  pf::Pipeline theirs({.backend = pf::Backend::cuda, .streams = lanes, .chunk_size = GiB});
  const auto by_hand = [&](std::size_t chunk_items) {
    theirs.run(
        {.max_items = chunk_items, .scratch_bytes_per_chunk = scratch, .time_steps = false},
        [&](const pf::CudaChunk& chunk, pf::Items<const float> in) {
          reduce(chunk, in, planes.get() + chunk.lane * most * plane,
                 results.get() + chunk.first * rows);
        },
        pf::input(signals.get(), job.count, job.length));
    cuda(cudaMemcpy(sums.data(), results.get(), sums.size() * sizeof(float),
                    cudaMemcpyDeviceToHost));
  };
  run_race(suite, {name, job.count, plane * sizeof(float), checked, planeflow, by_hand, most});
}

}  // namespace bench
