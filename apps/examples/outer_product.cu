#include <cstdio>
#include <numeric>
#include <vector>

#include <planeflow/planeflow.hpp>

namespace pf = planeflow;

// A block for each row of each plane.
__global__ void outer_product(pf::Items<const float> signals, pf::Items<float> planes, size_t n) {
  const size_t item = blockIdx.x / n, row = blockIdx.x % n;
  for (size_t column = threadIdx.x; column < n; column += blockDim.x) {
    planes[item][row * n + column] = signals[item][row] * signals[item][column];
  }
}

int main() try {
  const std::size_t n = 512;
  std::vector<float> signals(200 * n);
  std::iota(signals.begin(), signals.end(), 0.0F);
  pf::HostArray<float> planes(signals.size() * n);  // or any memory of yours

  pf::Pipeline pipeline;
  const pf::Report report = pipeline.run(
      [](const pf::CudaChunk& chunk, pf::Items<const float> in, pf::Items<float> out) {
        outer_product<<<chunk.count * n, 256, 0, chunk.stream>>>(in, out, n);
      },
      pf::input(signals, n), pf::output(planes, n * n));

  std::fputs(report.text().c_str(), stdout);
  for (std::size_t i = 0; i < planes.size(); ++i) {
    if (planes[i] != signals[i / n] * signals[i / n / n * n + i % n]) return 1;
  }
} catch (const pf::Error& error) {
  std::puts(error.what());
  return 1;
}
