#pragma once

// The `combine` of an `accumulate`, with its types erased.

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

#include <planeflow/chunk.hpp>
#include <planeflow/dtype.hpp>

namespace planeflow::detail {

/// Each function sets `count` elements of `total` to their combination with those of `part`.
struct Combination {
  std::function<void(void* total, const void* part, std::size_t count)> on_host{};
  /// Enqueues that on the chunk's stream. Without a `part` it sets `total` to the identity. Empty
  /// unless `combine` is known to work on a GPU.
  std::function<void(const CudaChunk&, void* total, const void* part, std::size_t count)> on_gpu{};
  /// Whether it adds numbers, for which the engine has kernels of its own.
  bool is_sum = false;
  /// Whether several threads may call `on_host` at once.
  bool is_stateless = false;
};

template <class T, class Combine>
inline constexpr bool is_sum =
    (std::is_same_v<Combine, std::plus<>> || std::is_same_v<Combine, std::plus<T>>) &&
    (IsComplex<T> || (std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8));

#if defined(__NVCC__) && defined(__CUDACC_EXTENDED_LAMBDA__)
/// Only such a lambda converts to a function pointer. nvcc's stand-in for one is not empty.
template <class Lambda>
concept CapturesNothing = requires(Lambda& lambda) { +lambda; };

/// Of a struct, nvcc cannot tell where it runs, and a capture may refer to the host's memory. The
/// identity has to fit a kernel's arguments.
template <class T, class Combine>
inline constexpr bool combines_on_gpu = __nv_is_extended_host_device_lambda_closure_type(Combine) &&
                                        CapturesNothing<Combine> && sizeof(T) <= 1024;

template <class Combine>
inline constexpr bool is_device_lambda = __nv_is_extended_device_lambda_closure_type(Combine);

template <class T, class Combine>
__global__ void combine_kernel(Combine combine, T identity, T* total, const T* part,
                               std::size_t count) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    const T& own = total[i];
    total[i] = part == nullptr ? identity : static_cast<T>(combine(own, part[i]));
  }
}

template <class T, class Combine>
struct CombineOnGpu {
  void operator()(const CudaChunk& chunk, void* total, const void* part, std::size_t count) const {
    const auto blocks = static_cast<unsigned>(count < (1U << 26U) ? count / 1024 + 1 : 1U << 16U);
    combine_kernel<<<blocks, 256, 0, chunk.stream>>>(combine, identity, static_cast<T*>(total),
                                                     static_cast<const T*>(part), count);
  }

  Combine combine;
  T identity;
};
#else
template <class T, class Combine>
inline constexpr bool combines_on_gpu = false;
template <class Combine>
inline constexpr bool is_device_lambda = false;

template <class T, class Combine>
struct CombineOnGpu;
#endif

template <class T, class Combine>
auto combination_of(const T& /*identity*/, Combine /*combine*/) {
  static_assert(
      sizeof(T) == 0,
      "accumulate calls combine(T, T), which returns a T; that is + unless you give another");
  return Combination();
}

template <class T, class Combine>
  requires std::is_invocable_r_v<T, Combine&, const T&, const T&>
Combination combination_of([[maybe_unused]] const T& identity, Combine combine) {
  static_assert(!is_device_lambda<Combine>,
                "accumulate also calls combine on the host: make it __host__ __device__");
  Combination result{.is_sum = is_sum<T, Combine>,
                     .is_stateless = std::is_empty_v<Combine> || combines_on_gpu<T, Combine>};
  if constexpr (combines_on_gpu<T, Combine>) {
    result.on_gpu = CombineOnGpu<T, Combine>{combine, identity};
  }
  result.on_host = [combine = std::move(combine)](void* total, const void* part,
                                                  std::size_t count) mutable {
    for (std::size_t i = 0; i < count; ++i) {
      T& own = static_cast<T*>(total)[i];
      own = static_cast<T>(combine(std::as_const(own), static_cast<const T*>(part)[i]));
    }
  };
  return result;
}

}  // namespace planeflow::detail
