#pragma once

// One FFT of 4,096 points by a block of 256 threads, in three passes of 16. Before and after it,
// value `j` of a thread is point `threadIdx.x + 256 * j`. Its exponent is positive.

#include <planeflow/detail/register_fft.cuh>

#include "common/cuda_support.cuh"
#include "fft/block_points.hpp"

namespace planeflow::detail {

constexpr unsigned points_per_thread = 16;
static_assert(points_per_thread * block_threads == fused_points);
using ThreadPoints = Complex[points_per_thread];

/// With this pitch no access has a bank conflict, and the last pass loads two values at a time.
constexpr unsigned exchange_pitch = block_threads + 2;
constexpr unsigned exchange_size = points_per_thread * exchange_pitch;

struct BlockTwiddles {
  BlockTwiddles() {
    for (std::size_t i = 0; i < 16; ++i) {
      for (std::size_t k = 0; k < 8; ++k) {
        second[i][k] = {on_unit_circle(i * 2 * k, 256), on_unit_circle(i * (2 * k + 1), 256)};
      }
    }
    for (std::size_t t = 0; t < block_threads; ++t) {
      third[0][t] = {on_unit_circle(t, fused_points), on_unit_circle(2 * t, fused_points)};
      third[1][t] = {on_unit_circle(4 * t, fused_points), on_unit_circle(8 * t, fused_points)};
    }
  }

  ComplexPair second[16][8]{};
  /// Only the powers 1, 2, 4 and 8, since multiplying is cheaper than loading the others.
  ComplexPair third[2][block_threads]{};
};

/// For tables that every block reads.
__device__ inline ComplexPair load_cached(const ComplexPair& pair) {
  const float4 all = __ldg(reinterpret_cast<const float4*>(&pair));
  return {{all.x, all.y}, {all.z, all.w}};
}

/// For what a block reads once, and should not push those tables out of the cache.
__device__ inline Complex load_streamed(const Complex& value) {
  const float2 both = __ldcg(reinterpret_cast<const float2*>(&value));
  return {both.x, both.y};
}

/// `exchange` is shared memory, which other threads may be reading before and after. If `scaled`,
/// a thread's results are multiplied by its `scale`.
template <bool scaled = false>
__device__ __forceinline__ void block_fft(ThreadPoints& v, Complex* exchange,
                                          const BlockTwiddles& twiddles, Complex scale = {}) {
  const unsigned low = threadIdx.x % 16;
  const unsigned high = threadIdx.x / 16;
  register_fft(v);
  __syncthreads();
#pragma unroll
  for (unsigned i = 0; i < 16; ++i) exchange[i * exchange_pitch + threadIdx.x] = v[i];
  __syncthreads();

  const unsigned column = high * exchange_pitch + low;
  Complex* own = exchange + column;
#pragma unroll
  for (std::size_t i = 0; i < 16; i += 2) {
    const ComplexPair turns = load_cached(twiddles.second[high][i / 2]);
    v[i] = i == 0 ? own[0] : times(own[16 * i], turns.first);
    v[i + 1] = times(own[16 * i + 16], turns.second);
  }
  register_fft(v);
#pragma unroll
  for (std::size_t i = 0; i < 16; ++i) own[16 * i] = v[i];
  const ComplexPair small = load_cached(twiddles.third[0][threadIdx.x]);
  const ComplexPair large = load_cached(twiddles.third[1][threadIdx.x]);
  __syncthreads();

  const unsigned run = low * exchange_pitch + 16 * high;
  const auto* pairs = reinterpret_cast<const ComplexPair*>(exchange + run);
  const auto take_four = [&](std::size_t first, Complex turn) {
    const bool is_one = !scaled && first == 0;
    const Complex third = is_one ? small.second : times(turn, small.second);
    const ComplexPair a = pairs[first / 2];
    const ComplexPair b = pairs[first / 2 + 1];
    v[first] = is_one ? a.first : times(a.first, turn);
    v[first + 1] = times(a.second, is_one ? small.first : times(turn, small.first));
    v[first + 2] = times(b.first, third);
    v[first + 3] = times(b.second, times(third, small.first));
  };
  const Complex eighth = scaled ? times(scale, large.second) : large.second;
  take_four(0, scale);
  take_four(4, scaled ? times(scale, large.first) : large.first);
  take_four(8, eighth);
  take_four(12, times(eighth, large.first));
  register_fft(v);
}

/// An FFT of `phases * 4096` points is the sum of `phases` block FFTs, each of every so-manyth
/// point. Result `k` of the one that starts at `phase` is turned by `k * phase` of those points.
struct PhaseTurns {
  PhaseTurns(std::size_t phase, std::size_t phases) {
    const auto turn = [&](std::size_t k) {
      return on_unit_circle(k * phase, phases * fused_points);
    };
    for (std::size_t t = 0; t < block_threads; ++t) of_thread[t] = turn(t);
    for (std::size_t j = 0; j < points_per_thread; ++j) {
      of_point[j] = {turn(j * block_threads), turn(j * block_threads + fused_points)};
    }
  }

  Complex of_thread[block_threads]{};
  /// For the first 4,096 results, and the next.
  ComplexPair of_point[points_per_thread]{};
};

/// Adds the FFT of one phase's points to the first `pieces * 4096` results.
template <unsigned pieces>
__device__ __forceinline__ void add_phase(ThreadPoints& v, ThreadPoints (&sums)[pieces],
                                          const PhaseTurns& turns, Complex* exchange,
                                          const BlockTwiddles& twiddles) {
  const float2 own = __ldg(reinterpret_cast<const float2*>(&turns.of_thread[threadIdx.x]));
  block_fft<true>(v, exchange, twiddles, {own.x, own.y});
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    const ComplexPair both = load_cached(turns.of_point[j]);
    sums[0][j] = add_product(v[j], both.first, sums[0][j]);
    if constexpr (pieces == 2) sums[1][j] = add_product(v[j], both.second, sums[1][j]);
  }
}

}  // namespace planeflow::detail
