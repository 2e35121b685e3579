// A seven-point Laplacian of a volume. An item is a slice, and a halo gives it its two neighbours.

#include <algorithm>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr int width = 96;
constexpr int height = 80;
constexpr int slice = width * height;

/// Within a slice, the nearest point stands for one outside. The halo does the same across slices.
PLANEFLOW_HOST_DEVICE float laplacian(pf::Items<const float> volume, int z, int point) {
  const pf::Span<const float> own = volume[z];
  const int x = point % width;
  const int y = point / width;
  const float* at = own.data() + point;
  return at[x > 0 ? -1 : 0] + at[x < width - 1 ? 1 : 0] + at[y > 0 ? -width : 0] +
         at[y < height - 1 ? width : 0] + volume[z - 1].data()[point] +
         volume[z + 1].data()[point] - 6 * *at;
}

#ifdef __CUDACC__
__global__ void laplacian_kernel(pf::Items<const float> volume, pf::Items<float> result) {
  const auto z = int(blockIdx.x);
  const auto point = int(blockIdx.y * blockDim.x + threadIdx.x);
  if (point < slice) result[z].data()[point] = laplacian(volume, z, point);
}
#endif

struct Laplacian {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> volume,
                  pf::Items<float> result) const {
    const dim3 blocks(unsigned(chunk.count), (slice + 255) / 256);
    laplacian_kernel<<<blocks, 256, 0, chunk.stream>>>(volume, result);
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> volume,
                  pf::Items<float> result) const {
    for (int z = 0; z < int(chunk.count); ++z) {
      for (int point = 0; point < slice; ++point)
        result[z].data()[point] = laplacian(volume, z, point);
    }
  }
};

/// The second difference of i * i, where `size` points are continued by the nearest.
int second_difference(int i, int size) {
  const int before = std::max(i - 1, 0);
  const int after = std::min(i + 1, size - 1);
  return before * before - 2 * i * i + after * after;
}

}  // namespace

int main() try {
  constexpr int depth = 301;
  std::vector<float> volume;
  std::vector<float> expected;
  for (int i = 0; i < depth * slice; ++i) {
    const int x = i % width;
    const int y = i / width % height;
    const int z = i / slice;
    volume.push_back(float(x * x + y * y + z * z + 1));
    expected.push_back(float(second_difference(x, width) + second_difference(y, height) +
                             second_difference(z, depth)));
  }

  pf::Pipeline pipeline;
  std::vector<float> result(volume.size());
  const pf::Report report =
      pipeline.run(Laplacian(), pf::input(volume, slice).halo(1, 1, pf::Edge::nearest),
                   pf::output(result, slice));

  check_result(report, result == expected);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
