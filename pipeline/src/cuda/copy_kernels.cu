// The copies that the engine makes with kernels of its own.

#include <algorithm>
#include <cstdint>

#include <planeflow/detail/sizes.hpp>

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

/// A copy engine begins about 6 microseconds later than a kernel, but is quicker from here on.
constexpr std::size_t largest_download = 768 * KiB;
constexpr unsigned download_threads = 256;
constexpr std::size_t most_download_blocks = 128;

__global__ void download_words(int4* __restrict__ to, const int4* __restrict__ from,
                               unsigned bytes) {
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned words = bytes / sizeof(int4);
  for (unsigned i = first; i < words; i += gridDim.x * blockDim.x) to[i] = from[i];
  if (first >= bytes % sizeof(int4)) return;
  reinterpret_cast<char*>(to + words)[first] = reinterpret_cast<const char*>(from + words)[first];
}

}  // namespace

bool launch_download(std::byte* host, const std::byte* device, std::size_t bytes,
                     cudaStream_t stream) {
  const auto alignment =
      reinterpret_cast<std::uintptr_t>(host) | reinterpret_cast<std::uintptr_t>(device);
  if (bytes > largest_download || alignment % sizeof(int4) != 0) return false;
  void* mapped = nullptr;
  const cudaError_t status = cudaHostGetDevicePointer(&mapped, host, 0);
  cudaGetLastError();
  if (status != cudaSuccess) return false;
  const auto blocks = static_cast<unsigned>(
      std::min(bytes / (sizeof(int4) * download_threads) + 1, most_download_blocks));
  download_words<<<blocks, download_threads, 0, stream>>>(static_cast<int4*>(mapped),
                                                          reinterpret_cast<const int4*>(device),
                                                          static_cast<unsigned>(bytes));
  return cudaGetLastError() == cudaSuccess;
}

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
