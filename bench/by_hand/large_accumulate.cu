// A sum of 64 MiB to which each of many items adds: spectra that are averaged, say.

#include <algorithm>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::size_t spectrum_length = MiB;
/// Item `i` adds to the result's row `i` modulo this.
constexpr std::size_t spectrum_rows = 16;

/// A thread for each column. With `first` it finds an item's row.
__global__ void add_spectra(const float* items, std::size_t first, std::size_t count, float* sums) {
  const std::size_t column = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (std::size_t item = 0; item < count; ++item) {
    sums[(first + item) % spectrum_rows * spectrum_length + column] +=
        items[item * spectrum_length + column];
  }
}

void enqueue_spectra(const float* items, std::size_t first, std::size_t count, float* sums,
                     cudaStream_t stream) {
  add_spectra<<<spectrum_length / 256, 256, 0, stream>>>(items, first, count, sums);
}

}  // namespace

// The rival adds straight into one total, with an event from each kernel to the next, and its
// result is pinned.
void large_accumulate(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  const std::size_t count = suite.scaled(1024);
  pf::PinnedArray<float> items(count * spectrum_length);
  const auto value = [](std::size_t item, std::size_t column) {
    return float((item + column) % 61);
  };
  in_parallel(count, 1, [&](std::size_t item, std::size_t /*end*/) {
    for (std::size_t i = 0; i < spectrum_length; ++i)
      items[item * spectrum_length + i] = value(item, i);
  });
  pf::PinnedArray<float> sums(spectrum_rows * spectrum_length);
  const auto checked = [&](const std::function<void()>& action) {
    return checked_sample(std::span(sums), -1.0F, action, [&](std::size_t i) {
      float sum = 0;
      for (std::size_t item = i / spectrum_length; item < count; item += spectrum_rows)
        sum += value(item, i % spectrum_length);
      return sum;
    });
  };

  pf::Report report;
  const auto planeflow = [&](pf::Pipeline& pipeline) {
    return report = pipeline.run(
               [](const pf::CudaChunk& chunk, pf::Items<const float> in, pf::Span<float> part) {
                 enqueue_spectra(in.data(), chunk.first, chunk.count, part.data(), chunk.stream);
               },
               pf::input(items, spectrum_length), pf::accumulate(sums));
  };

  ThreeStreams<float> streams(largest_chunk_bytes / sizeof(float));
  const auto total = device_array<float>(sums.size());
  const Event added = new_event();
  const auto by_hand = [&](std::size_t chunk) {
    streams.run(count, chunk,
                [&](std::size_t first, std::size_t n, float* buffer, cudaStream_t stream) {
                  if (first == 0)
                    cuda(cudaMemsetAsync(total.get(), 0, sums.size() * sizeof(float), stream));
                  upload(buffer, &items[first * spectrum_length], n * spectrum_length, stream);
                  if (first > 0) cuda(cudaStreamWaitEvent(stream, added.get()));
                  enqueue_spectra(buffer, first, n, total.get(), stream);
                  cuda(cudaEventRecord(added.get(), stream));
                  if (first + n == count) download(sums.data(), total.get(), sums.size(), stream);
                });
  };
  run_race(suite, {name, count, spectrum_length * sizeof(float), checked, planeflow, by_hand});
  if (report.peak_device_bytes) {
    suite.figure(name + ", planeflow's MiB on the GPU", double(*report.peak_device_bytes) / MiB);
  }
}

}  // namespace bench
