#include <stdexcept>

#include "support/mix.hpp"

namespace planeflow::test {

#ifdef __CUDACC__

__global__ void mix_kernel(Mix mix) {
  const std::size_t length = mix.out.length(blockIdx.x);
  for (std::size_t i = threadIdx.x; i < length; i += blockDim.x) mix(blockIdx.x, i);
}

void launch_on_gpu(const Mix& mix, const CudaChunk& chunk) {
  mix_kernel<<<static_cast<unsigned>(chunk.count), 256, 0, chunk.stream>>>(mix);
}

void copy_on_gpu(const CudaChunk& chunk, void* to, const void* from, std::size_t bytes) {
  cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, chunk.stream);
}

#else

void copy_on_gpu(const CudaChunk& /*chunk*/, void* /*to*/, const void* /*from*/,
                 std::size_t /*bytes*/) {
  throw std::logic_error("the tests were built without CUDA");
}

void launch_on_gpu(const Mix& /*mix*/, const CudaChunk& /*chunk*/) {
  throw std::logic_error("the tests were built without CUDA");
}

#endif

}  // namespace planeflow::test
