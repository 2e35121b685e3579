// A histogram. Each chunk counts into bins of its own, and `accumulate` adds them up.

#include <cstdint>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

using Count = unsigned long long;
constexpr unsigned bins = 256;

#ifdef __CUDACC__
/// A block has a thread for each bin.
__global__ void count_bytes(pf::Items<const std::uint8_t> bytes, pf::Span<Count> counts) {
  __shared__ unsigned own[bins];
  own[threadIdx.x] = 0;
  __syncthreads();
  const std::size_t step = std::size_t{gridDim.x} * bins;
  for (std::size_t i = blockIdx.x * bins + threadIdx.x; i < bytes.count(); i += step)
    atomicAdd(&own[bytes.data()[i]], 1U);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], Count{own[threadIdx.x]});
}
#endif

struct Histogram {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const std::uint8_t> bytes,
                  pf::Span<Count> counts) const {
    count_bytes<<<1024, bins, 0, chunk.stream>>>(bytes, counts);
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const std::uint8_t> bytes,
                  pf::Span<Count> counts) const {
    for (std::size_t i = 0; i < chunk.count; ++i) ++counts[bytes.data()[i]];
  }
};

}  // namespace

int main() try {
  std::vector<std::uint8_t> bytes(10'000'019);
  std::vector<Count> expected(bins);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = std::uint8_t(i * i % 251);
    ++expected[bytes[i]];
  }

  pf::Pipeline pipeline;
  std::vector<Count> counts(bins);
  const pf::Report report = pipeline.run(Histogram(), pf::input(bytes), pf::accumulate(counts));

  check_result(report, counts == expected);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
