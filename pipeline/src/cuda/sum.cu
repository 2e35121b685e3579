#include <algorithm>

#include "cuda/context.hpp"

namespace planeflow::detail {
namespace {

constexpr unsigned sum_threads = 256;

/// As many as one load takes.
template <class T>
struct alignas(16) Numbers {
  static constexpr std::size_t count = 16 / sizeof(T);
  T each[count];
};

template <class T>
__global__ void add_part(T* __restrict__ total, const T* __restrict__ part, std::size_t count) {
  constexpr std::size_t width = Numbers<T>::count;
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (std::size_t i = thread; i < count / width; i += std::size_t{gridDim.x} * blockDim.x) {
    Numbers<T> sums = reinterpret_cast<const Numbers<T>*>(total)[i];
    const Numbers<T> more = reinterpret_cast<const Numbers<T>*>(part)[i];
    for (std::size_t k = 0; k < width; ++k) sums.each[k] += more.each[k];
    reinterpret_cast<Numbers<T>*>(total)[i] = sums;
  }
  if (thread < count % width) total[count - 1 - thread] += part[count - 1 - thread];
}

}  // namespace

void launch_sum(const Sum& work, cudaStream_t stream) {
  // What this thread left unchecked earlier is not this launch's fault.
  cudaGetLastError();
  work.visit([&](auto* total, const auto* part) {
    const std::size_t loads = work.count * sizeof *total / 16;
    const auto blocks =
        static_cast<unsigned>(std::min<std::size_t>(loads / sum_threads + 1, 1U << 20U));
    add_part<<<blocks, sum_threads, 0, stream>>>(total, part, work.count);
  });
  check(cudaGetLastError(), "adding a partial result");
}

}  // namespace planeflow::detail
