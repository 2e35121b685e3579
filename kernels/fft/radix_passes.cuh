#pragma once

// Passes over lines in shared memory, with radices that are chosen at run time. Neighbouring
// threads take the same butterfly of neighbouring lines. So they share its twiddles, and with an
// odd pitch no radix or stride has a bank conflict.

#include <planeflow/detail/register_fft.cuh>

#include "fft/cuda_plans.hpp"

namespace planeflow::detail {

/// One of `count` threads that share some work.
struct Worker {
  unsigned index;
  unsigned count;
};

struct SharedLines {
  Complex* values;
  Divisor count;
  unsigned pitch;
};

__device__ __forceinline__ unsigned min_of(unsigned a, unsigned b) { return a < b ? a : b; }

/// For memory that no thread of the kernel writes.
__device__ __forceinline__ float load_constant(const float* from) {
#ifdef __CUDA_ARCH__
  return __ldg(from);
#else
  return *from;
#endif
}

__device__ __forceinline__ Complex load_constant(const Complex* from) {
#ifdef __CUDA_ARCH__
  const float2 both = __ldg(reinterpret_cast<const float2*>(from));
  return {both.x, both.y};
#else
  return *from;
#endif
}

__device__ __forceinline__ ComplexPair load_constant_pair(const Complex* from) {
#ifdef __CUDA_ARCH__
  const float4 all = __ldg(reinterpret_cast<const float4*>(from));
  return {{all.x, all.y}, {all.z, all.w}};
#else
  return {from[0], from[1]};
#endif
}

/// Calls `visit` with the radix as a constant.
template <unsigned... radices, class Visit>
__device__ __forceinline__ void with_radix(Radices<radices...> /*all*/, unsigned radix,
                                           const Visit& visit) {
  static_cast<void>(
      ((radix == radices && (visit(std::integral_constant<unsigned, radices>()), true)) || ...));
}

template <unsigned radix>
__device__ __forceinline__ void radix_pass(const RadixPass& pass, const SharedLines& lines,
                                           const Complex* table, Worker worker) {
  const unsigned stride = pass.stride.value();
  const unsigned items = lines.count.value() * pass.butterflies;
#pragma unroll 1
  for (unsigned item = worker.index; item < items; item += worker.count) {
    const auto butterfly = lines.count.divide(item);
    const auto group = pass.stride.divide(butterfly.quotient);
    const unsigned first =
        butterfly.remainder * lines.pitch + group.quotient * radix * stride + group.remainder;
    Complex v[radix];
#pragma unroll
    for (unsigned i = 0; i < radix; ++i) v[i] = lines.values[first + i * stride];
    register_fft(v);
    lines.values[first] = v[0];
    const Complex* twiddles = table + (pass.twiddles + group.remainder * (radix / 2 * 2));
#pragma unroll
    for (unsigned i = 1; i < radix; i += 2) {
      const ComplexPair pair = load_constant_pair(twiddles + i - 1);
      lines.values[first + i * stride] = times(v[i], pair.first);
      if (i + 1 < radix) lines.values[first + (i + 1) * stride] = times(v[i + 1], pair.second);
    }
  }
}

/// The threads have to meet before and after it.
template <class Compiled>
__device__ __forceinline__ void middle_pass(const RadixPass& pass, const SharedLines& lines,
                                            const Complex* table, Worker worker) {
  with_radix(Compiled(), pass.radix.value(),
             [&](auto radix) { radix_pass<decltype(radix)::value>(pass, lines, table, worker); });
}

/// Multiplies each value by that power of a twiddle which is its index. `bits` are the powers 1, 2,
/// 4 and so on. Finding the others is cheaper than loading them.
template <unsigned count, unsigned bit_count>
__device__ __forceinline__ void twiddle_by_powers(Complex (&v)[count],
                                                  const Complex (&bits)[bit_count]) {
  static_assert(count == 1U << bit_count);
  Complex powers[count];
#pragma unroll
  for (unsigned i = 1; i < count; ++i) {
    unsigned lowest = 0;
#pragma unroll
    for (unsigned bit = bit_count; bit-- > 0;) lowest = (i >> bit & 1U) != 0 ? bit : lowest;
    const unsigned rest = i & (i - 1);
    powers[i] = rest == 0 ? bits[lowest] : times(powers[rest], bits[lowest]);
    v[i] = times(v[i], powers[i]);
  }
}

}  // namespace planeflow::detail
