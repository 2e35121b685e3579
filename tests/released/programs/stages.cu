// Stages for both back ends. Compiled as plain C++, this checks the host alone.

#include <algorithm>
#include <cstddef>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"
#include "configs.hpp"

#ifdef __CUDACC__
#include <thrust/sort.h>

#include <planeflow/thrust.cuh>
#endif

namespace released {

using Ints = std::vector<int>;
using In = pf::Items<const int>;
using Out = pf::Items<int>;

struct Scale {
  PLANEFLOW_HOST_DEVICE int operator()(int value, pf::Span<const int> by) const {
    return value * by[0];
  }
};

struct Add {
  PLANEFLOW_HOST_DEVICE void operator()(int value, int& sum) const { sum += value; }
};

PLANEFLOW_HOST_DEVICE inline int sum_with_previous(In in, int item) {
  int sum = 0;
  for (const int value : in[item - 1]) sum += value;
  for (std::size_t i = 0; i < in.length(item); ++i) sum += in[item][i];
  return sum;
}

#ifdef __CUDACC__
__global__ void sum_items(In in, int* sums) {
  sums[blockIdx.x] = sum_with_previous(in, static_cast<int>(blockIdx.x));
}
#endif

struct SumItems {
  void operator()(const pf::HostChunk& chunk, In in, Out out) const {
    for (int i = 0; i < static_cast<int>(chunk.count); ++i) out[i][0] = sum_with_previous(in, i);
  }
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, In in, Out out) const {
    int current = -1;
    CHECK(cudaGetDevice(&current) == cudaSuccess && current == chunk.device);
    CHECK(chunk.lane < chunk.lanes && chunk.count <= chunk.max_count && chunk.first < 4);
    CHECK(chunk.state<int>("key", [] { return 5; }) == 5);
    const cudaStream_t stream = chunk.stream;
    int* sums = chunk.scratch<int>(chunk.count);
    sum_items<<<static_cast<unsigned>(chunk.count), 1, 0, stream>>>(in, sums);
    CHECK(cudaMemcpyAsync(out.data(), sums, chunk.count * sizeof(int), cudaMemcpyDefault, stream) ==
          cudaSuccess);
  }
#endif
};

void functors_run_on_each_element(pf::Pipeline& pipeline) {
  const Ints x(5000, 2);
  const Ints three{3};
  pf::PinnedArray<int> y(x.size());
  pipeline.run(pf::elementwise(Scale()), pf::input(x), pf::constant(three), pf::output(y));
  pipeline.submit({.max_items = 2000}, pf::elementwise(Add()), pf::input(x), pf::inout(y)).wait();
  Ints z(x.size());
  const pf::Report report =
      pipeline.run(pf::elementwise(Scale()), pf::input(y), pipeline.resident(three), pf::output(z));
  CHECK(z == Ints(5000, 24));
  const pf::Backend asked = pipeline.config().backend;
  CHECK(asked == pf::Backend::automatic ||
        (report.backend == asked && pipeline.backend() == asked));
}

void a_kernel_sees_unequal_items_and_their_halo(pf::Pipeline& pipeline) {
  const std::vector<Ints> items{{1, 2}, {10}, {100, 200, 300}, {1000}};
  Ints sums(4);
  pipeline.run({.max_items = 3, .scratch_bytes_per_item = sizeof(int)}, SumItems(),
               pf::input(items).halo(1, 0), pf::output(sums));
  CHECK(sums == Ints{3, 13, 610, 1600});
}

#ifdef __CUDACC__
void thrust_sorts_on_the_stream_of_the_chunk(pf::Pipeline& pipeline) {
  const auto on_gpu = [](const pf::CudaChunk& chunk, Out items) {
    for (std::size_t i = 0; i < items.count(); ++i)
      thrust::sort(pf::thrust_policy(chunk), items[i].begin(), items[i].end());
  };
  const auto on_host = [](const pf::HostChunk& /*chunk*/, Out items) {
    for (std::size_t i = 0; i < items.count(); ++i) std::sort(items[i].begin(), items[i].end());
  };
  Ints values{3, 1, 2, 9, 8, 7};
  pipeline.run({.scratch_bytes_per_item = 1U << 20U}, pf::overload(on_gpu, on_host),
               pf::inout(values, 3));
  CHECK(values == Ints{1, 2, 3, 7, 8, 9});
}
#endif

}  // namespace released

int main() {
  for (const pf::Config& config : configs_of_this_machine()) {
#ifndef __CUDACC__
    if (config.backend == pf::Backend::cuda) continue;
#endif
    pf::Pipeline pipeline(config);
    released::functors_run_on_each_element(pipeline);
    released::a_kernel_sees_unequal_items_and_their_halo(pipeline);
#ifdef __CUDACC__
    released::thrust_sorts_on_the_stream_of_the_chunk(pipeline);
#endif
  }
}
