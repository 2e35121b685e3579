// An exclusive prefix sum. `carry` hands each chunk the total of those before it.

#include <cstdint>
#include <numeric>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>
#endif

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

using Value = std::int64_t;

#ifdef __CUDACC__
__global__ void add_pair(const Value* a, const Value* b, Value* sum) { *sum = *a + *b; }
#endif

struct Scan {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const Value> values, pf::Items<Value> sums,
                  pf::Span<Value> total) const {
    std::size_t bytes = 0;
    const auto scan = [&](std::byte* scratch) {
      return cub::DeviceScan::ExclusiveScan(
          scratch, bytes, values.data(), sums.data(), cuda::std::plus<Value>(),
          cub::FutureValue<Value>(total.data()), chunk.count, chunk.stream);
    };
    check(scan(nullptr), "sizing the scan");
    check(scan(chunk.scratch<std::byte>(bytes)), "the scan");
    const std::size_t last = chunk.count - 1;
    add_pair<<<1, 1, 0, chunk.stream>>>(values.data() + last, sums.data() + last, total.data());
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const Value> values, pf::Items<Value> sums,
                  pf::Span<Value> total) const {
    for (std::size_t i = 0; i < chunk.count; ++i) {
      sums.data()[i] = total[0];
      total[0] += values.data()[i];
    }
  }
};

}  // namespace

int main() try {
  std::vector<Value> values(3'000'017);
  std::iota(values.begin(), values.end(), -1000);
  std::vector<Value> expected(values.size());
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), Value{0});

  pf::Pipeline pipeline;
  std::vector<Value> sums(values.size());
  Value total = 0;
  const pf::Report report = pipeline.run({.scratch_bytes_per_chunk = 1 << 20}, Scan(),
                                         pf::input(values), pf::output(sums), pf::carry(total));

  check_result(report, sums == expected && total == expected.back() + values.back());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
