#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include <cstddef>

#include <planeflow/chunk.hpp>

namespace planeflow {
namespace detail {

class ScratchAllocator {
 public:
  using value_type = char;

  explicit ScratchAllocator(const CudaChunk& chunk) : lane_(&ChunkAccess::services(chunk)) {}

  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return static_cast<char*>(lane_->scratch(bytes));
  }

  /// Reuse needs no wait: the next user's work follows this one's on the same stream.
  void deallocate(char* memory, std::size_t /*bytes*/) const { lane_->give_back(memory); }

 private:
  LaneServices* lane_;
};

}  // namespace detail

/// A Thrust execution policy that runs on the chunk's stream, waits only where an algorithm returns
/// a value, and takes its temporaries from the chunk's scratch instead of `cudaMalloc`.
inline auto thrust_policy(const CudaChunk& chunk) {
  return thrust::cuda::par_nosync(detail::ScratchAllocator(chunk)).on(chunk.stream);
}

}  // namespace planeflow
