#pragma once

// The fused kernels for narrow rows, which they interpolate as envelopes.hpp describes.

#include "transforms/filter_bank/fused_kernels.cuh"

namespace planeflow::detail {

constexpr unsigned knot_room = most_knots + 8;

/// The pieces of a narrow row's block, which is one for each lane of a warp at most.
class NarrowPieces {
 public:
  __device__ NarrowPieces(const FusedSlice& slice, const SinkTile& tile)
      : count_(slice.hop / fused_points),
        first_{slice.row_in(tile, blockIdx.x), slice.block() * count_, fused_points} {}

  __device__ RowPiece operator[](unsigned i) const {
    return {first_.row, first_.number + i, first_.full};
  }

  /// A bit for each.
  template <class Sink>
  [[nodiscard]] __device__ unsigned asked(const FusedSlice& slice, const SinkTile& tile,
                                          const Sink& sink) const {
    const unsigned own = threadIdx.x % 32;
    return __ballot_sync(~0U, own < count_ && slice.asks(tile, sink, (*this)[own]));
  }

 private:
  unsigned count_;
  RowPiece first_;
};

/// One FFT gives the knots of row `blockIdx.x` for the whole block. The threads have yet to meet.
__device__ __forceinline__ void find_knots(const FusedSlice& slice, Complex* knots) {
  const Complex* in = slice.spectra + std::size_t{blockIdx.y} * fused_points;
  const float* filter = slice.filters + std::size_t{blockIdx.x} * fused_points;
  const unsigned shift = slice.rows[blockIdx.x].shift;
  ThreadPoints v;
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    const unsigned bin = column_in_piece<1>(j);
    v[j] = times(__ldcg(filter + bin), load_streamed(in[(bin + shift) % fused_points]));
  }
  block_fft(v, knots, *slice.twiddles);
  __syncthreads();
#pragma unroll
  for (unsigned j = 0; j < points_per_thread; ++j) {
    const auto knot = static_cast<unsigned>((column_in_piece<1>(j) + knots_before) % fused_points);
    if (knot < knot_room) knots[knot] = v[j];
  }
}

/// For magnitudes and powers. A thread's columns all lie alike between their knots, so it keeps
/// their weights in registers.
template <class Sink>
__global__ void __launch_bounds__(block_threads, 3)
    filter_narrow(const __grid_constant__ FusedSlice slice) {
  __shared__ ComplexPair shared[knot_room / 2 + fused_points / 4];
  Complex* knots = &shared[0].first;
  const SinkTile tile = slice.sink_tile();
  Sink sink(tile, slice.kind, slice.epilogue);
  const NarrowPieces pieces(slice, tile);
  unsigned left = pieces.asked(slice, tile, sink);
  if (left == 0) return;

  find_knots(slice, knots);
  float weights[4 * spline_knots];
  const auto* spline = reinterpret_cast<const float4*>(
      slice.spline + (4 * threadIdx.x & (slice.phases - 1)) * spline_knots);
#pragma unroll
  for (std::size_t i = 0; i < spline_knots; ++i) {
    const float4 four = __ldg(spline + i);
    memcpy(&weights[4 * i], &four, sizeof four);
  }
  __syncthreads();

  const int spacing_bits = __ffs(static_cast<int>(slice.phases)) - 1;
  for (; left != 0; left &= left - 1) {
    const auto piece = static_cast<unsigned>(__ffs(static_cast<int>(left)) - 1);
    ThreadValues squares;
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; j += 4) {
      const Complex* near =
          knots + ((piece * fused_points + column_in_piece<4>(j)) >> spacing_bits);
      Complex z[4];
#pragma unroll
      for (std::size_t i = 0; i < spline_knots; ++i) {
        const Complex knot = near[i];
#pragma unroll
        for (std::size_t c = 0; c < 4; ++c) {
          const float weight = weights[c * spline_knots + i];
          z[c] = i == 0 ? times(weight, knot) : add_product(weight, knot, z[c]);
        }
      }
#pragma unroll
      for (unsigned c = 0; c < 4; ++c) squares[j + c] = fmaf(z[c].re, z[c].re, z[c].im * z[c].im);
    }
    sink.put_squares(pieces[piece], squares, &knots[knot_room].re);
  }
  sink.finish();
}

/// For real and complex coefficients, which need the wave that the envelope lies on.
template <class Sink>
__global__ void __launch_bounds__(block_threads, 2)
    filter_narrow_waves(const __grid_constant__ FusedSlice slice) {
  __shared__ ComplexPair shared[exchange_size / 2];
  Complex* knots = &shared[0].first;
  const SinkTile tile = slice.sink_tile();
  Sink sink(tile, slice.kind, slice.epilogue);
  const NarrowPieces pieces(slice, tile);
  unsigned left = pieces.asked(slice, tile, sink);
  if (left == 0) return;

  find_knots(slice, knots);
  float weights[spline_knots];
#pragma unroll
  for (std::size_t i = 0; i < spline_knots; ++i) {
    weights[i] = __ldg(slice.spline + (threadIdx.x & (slice.phases - 1)) * spline_knots + i);
  }
  const unsigned size = slice.phases * fused_points;
  const unsigned shift = slice.rows[blockIdx.x].shift;
  const TurnPowers<points_per_thread> steps((shift * block_threads) & (size - 1), size);
  __syncthreads();

  const int spacing_bits = __ffs(static_cast<int>(slice.phases)) - 1;
  for (; left != 0; left &= left - 1) {
    const auto piece = static_cast<unsigned>(__ffs(static_cast<int>(left)) - 1);
    const unsigned first = piece * fused_points + threadIdx.x;
    const Complex wave =
        exact_turn((shift * first + (slice.is_derivative ? size / 4 : 0)) & (size - 1), size);
    ThreadPoints v{};
#pragma unroll
    for (unsigned j = 0; j < points_per_thread; ++j) {
      const Complex* near = knots + ((first + j * block_threads) >> spacing_bits);
#pragma unroll
      for (std::size_t i = 0; i < spline_knots; ++i) v[j] = add_product(weights[i], near[i], v[j]);
      v[j] = times(v[j], steps.turn(wave, j));
    }
    sink.put(pieces[piece], v, nullptr);
  }
  sink.finish();
}

}  // namespace planeflow::detail
