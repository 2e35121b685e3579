#include <algorithm>
#include <cstdint>

#include "cuda/context.hpp"

namespace planeflow::detail {
namespace {

constexpr unsigned gather_threads = 256;

/// `length` and `element` count words.
template <class Word>
__global__ void cut_windows(Word* __restrict__ windows, const Word* __restrict__ samples,
                            const std::size_t* __restrict__ starts, std::size_t count,
                            std::size_t length, std::size_t element) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count * length;
       i += step) {
    windows[i] = samples[(starts[i / length] - starts[0]) * element + i % length];
  }
}

template <class Word>
void launch_as(const Gather& work, cudaStream_t stream) {
  const std::size_t element = work.element_bytes / sizeof(Word);
  const std::size_t length = work.length * element;
  const auto blocks = static_cast<unsigned>(
      std::min<std::size_t>(work.count * length / (4UL * gather_threads) + 1, 1U << 16U));
  cut_windows<<<blocks, gather_threads, 0, stream>>>(reinterpret_cast<Word*>(work.windows),
                                                     reinterpret_cast<const Word*>(work.samples),
                                                     work.starts, work.count, length, element);
}

}  // namespace

void launch_gather(const Gather& work, cudaStream_t stream) {
  // What this thread left unchecked earlier is not this launch's fault.
  cudaGetLastError();
  const std::size_t alignment = work.element_bytes | reinterpret_cast<std::uintptr_t>(work.samples);
  if (alignment % sizeof(std::uint32_t) == 0) {
    launch_as<std::uint32_t>(work, stream);
  } else if (alignment % sizeof(std::uint16_t) == 0) {
    launch_as<std::uint16_t>(work, stream);
  } else {
    launch_as<std::uint8_t>(work, stream);
  }
  check(cudaGetLastError(), "cutting windows");
}

}  // namespace planeflow::detail
