#pragma once

// All that differs between the processors in the decoder's passes. The host runs them on one
// thread.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <planeflow/items.hpp>

#ifdef __CUDA_ARCH__
#define PLANEFLOW_FLAC_UNROLL _Pragma("unroll")
#else
#define PLANEFLOW_FLAC_UNROLL
#endif

namespace planeflow::detail::flac {

constexpr std::uint32_t warp_threads = 32;

/// What one instruction loads or stores.
template <class Word>
struct alignas(16) Quad {
  Word words[4];
};
constexpr std::uint32_t quad_bytes = 16;

/// As little-endian words.
PLANEFLOW_HOST_DEVICE inline Quad<std::uint32_t> load_quad(const std::byte* bytes,
                                                           std::size_t index) {
#ifdef __CUDA_ARCH__
  const uint4 quad = __ldg(reinterpret_cast<const uint4*>(bytes) + index);
  return {{quad.x, quad.y, quad.z, quad.w}};
#else
  Quad<std::uint32_t> quad{};
  std::memcpy(&quad, bytes + index * quad_bytes, quad_bytes);
  return quad;
#endif
}

PLANEFLOW_HOST_DEVICE inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

PLANEFLOW_HOST_DEVICE inline std::uint32_t swap_bytes(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

PLANEFLOW_HOST_DEVICE inline std::uint32_t leading_zeros(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(word));
#else
  return static_cast<std::uint32_t>(std::countl_zero(word));
#endif
}

/// The index of the highest bit that is set, or -1.
PLANEFLOW_HOST_DEVICE inline std::int32_t top_bit(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  std::int32_t index;
  asm("bfind.u32 %0, %1;" : "=r"(index) : "r"(word));
  return index;
#else
  return 31 - std::countl_zero(word);
#endif
}

PLANEFLOW_HOST_DEVICE inline std::uint32_t parity(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word) & 1U;
#else
  return static_cast<std::uint32_t>(std::popcount(word)) & 1U;
#endif
}

/// The 32 bits that start `shift % 32` bits into `high`, and go on in `low`.
PLANEFLOW_HOST_DEVICE inline std::uint32_t funnel(std::uint32_t high, std::uint32_t low,
                                                  std::uint32_t shift) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(low, high, shift);
#else
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32U | low) << shift % 32 >> 32U);
#endif
}

/// The same for a `shift` that stops at 32.
PLANEFLOW_HOST_DEVICE inline std::uint32_t clamped_funnel(std::uint32_t high, std::uint32_t low,
                                                          std::uint32_t shift) {
#ifdef __CUDA_ARCH__
  return __funnelshift_lc(low, high, shift);
#else
  return shift < 32 ? funnel(high, low, shift) : low;
#endif
}

PLANEFLOW_HOST_DEVICE inline void add_product(std::uint32_t& sum, std::int32_t a, std::int32_t b) {
  sum += static_cast<std::uint32_t>(a) * static_cast<std::uint32_t>(b);
}

PLANEFLOW_HOST_DEVICE inline void add_product(std::uint64_t& sum, std::int32_t a, std::int32_t b) {
#ifdef __CUDA_ARCH__
  // nvcc would widen a factor outside the loop, and then multiply all 64 bits.
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(sum) : "r"(a), "r"(b));
#else
  sum += static_cast<std::uint64_t>(std::int64_t{a} * b);
#endif
}

/// The type of CUDA's 64-bit atomics.
using Counter = unsigned long long;

/// Returns the earlier value.
PLANEFLOW_HOST_DEVICE inline Counter fetch_add(Counter& counter, Counter amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, amount);
#else
  counter += amount;
  return counter - amount;
#endif
}

/// Stores `value` if the counter is 0, and returns whether it was.
PLANEFLOW_HOST_DEVICE inline bool claim(Counter& counter, Counter value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&counter, 0, value) == 0;
#else
  if (counter != 0) return false;
  counter = value;
  return true;
#endif
}

/// Whether this thread or any that runs in step with it has `is_true`.
PLANEFLOW_HOST_DEVICE inline bool any_in_warp(bool is_true) {
#ifdef __CUDA_ARCH__
  return __any_sync(__activemask(), is_true) != 0;
#else
  return is_true;
#endif
}

}  // namespace planeflow::detail::flac
