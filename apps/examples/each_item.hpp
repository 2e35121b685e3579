#pragma once

#include <cstddef>

#include <planeflow/planeflow.hpp>

namespace examples {

namespace pf = planeflow;

#ifdef __CUDACC__
template <class Body, class... Arguments>
__global__ void each_item_kernel(Body body, std::size_t first, std::size_t count,
                                 Arguments... arguments) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(first + i, i, arguments...);
}
#endif

/// A stage for both back ends that calls `body(item in the job, item in the chunk, arguments...)`.
template <class Body>
struct EachItem {
  template <class... Arguments>
  void operator()(const pf::HostChunk& chunk, Arguments... arguments) const {
    for (std::size_t i = 0; i < chunk.count; ++i) body(chunk.first + i, i, arguments...);
  }

#ifdef __CUDACC__
  template <class... Arguments>
  void operator()(const pf::CudaChunk& chunk, Arguments... arguments) const {
    const auto blocks = static_cast<unsigned>(chunk.count / 256 + 1);
    each_item_kernel<<<blocks, 256, 0, chunk.stream>>>(body, chunk.first, chunk.count,
                                                       arguments...);
  }
#endif

  Body body{};
};

}  // namespace examples
