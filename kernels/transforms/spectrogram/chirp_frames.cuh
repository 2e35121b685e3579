#pragma once

// The steps of Bluestein's method around its convolution.

#include "fft/team_fft.cuh"
#include "transforms/spectrogram/strengths.cuh"

namespace planeflow::detail {

/// The points `first + j * stride` of a frame's convolution. `samples` has each part of each input.
template <unsigned count>
__device__ __forceinline__ void load_chirped(const ChirpPlan& plan, const Complex* table,
                                             const float* samples, unsigned first, unsigned stride,
                                             Complex (&v)[count]) {
  const Complex* window = table + plan.window;
  const Complex* chirp = table + plan.chirp;
#pragma unroll
  for (Complex& value : v) value = {};
  if (plan.unpacking.points > 0) {
    // Half of the points, at least, are left for the results.
#pragma unroll
    for (unsigned j = 0; j < count / 2; ++j) {
      const std::size_t point = min_of(first + j * stride, plan.inputs - 1);
      const Complex heights = load_constant(window + point);
      const Complex z =
          times({samples[2 * point] * heights.re, samples[2 * point + 1] * heights.im},
                load_constant(chirp + point));
      if (first + j * stride < plan.inputs) v[j] = z;
    }
    return;
  }
  // Of an odd size, a third.
#pragma unroll
  for (unsigned j = 0; j <= count * 2 / 3; ++j) {
    const unsigned point = min_of(first + j * stride, plan.inputs - 1);
    const Complex z =
        times(samples[point] * load_constant(&window->re + point), load_constant(chirp + point));
    if (first + j * stride < plan.inputs) v[j] = z;
  }
}

/// Puts the results that are needed into the team's memory, in their order.
__device__ __forceinline__ void store_outputs(const ChirpPlan& plan, const TeamFft& fft,
                                              const TeamPoints& v) {
  Complex* y = fft.memory_of(fft.team());
#pragma unroll
  for (unsigned j = 0; j < TeamPlan::points; ++j) {
    if (fft.point(j) < plan.outputs) y[fft.point(j)] = v[j];
  }
}

using LongColumn = Complex[ChirpPlan::long_radix];

__device__ __forceinline__ void twiddle_column(const ChirpPlan& plan, const Complex* table,
                                               unsigned column, LongColumn& v) {
  Complex bits[5];
#pragma unroll
  for (unsigned bit = 0; bit < 5; ++bit)
    bits[bit] = load_constant(table + (plan.twiddles + bit * plan.line.size() + column));
  twiddle_by_powers(v, bits);
}

/// The first pass of a long convolution, from a frame's samples to its `lines`.
__device__ __forceinline__ void spread_column(const ChirpPlan& plan, const Complex* table,
                                              unsigned column, const float* samples,
                                              Complex* lines) {
  const unsigned size = plan.line.size();
  LongColumn v;
  load_chirped(plan, table, samples, column, size, v);
  register_fft(v);
  twiddle_column(plan, table, column, v);
#pragma unroll
  for (unsigned j = 0; j < ChirpPlan::long_radix; ++j) lines[column + j * size] = v[j];
}

/// Its last pass, which leaves the results that are needed in place of the lines.
__device__ __forceinline__ void gather_column(const ChirpPlan& plan, const Complex* table,
                                              unsigned column, Complex* lines) {
  const unsigned size = plan.line.size();
  LongColumn v;
#pragma unroll
  for (unsigned j = 0; j < ChirpPlan::long_radix; ++j) v[j] = lines[column + j * size];
  twiddle_column(plan, table, column, v);
  register_fft(v);
#pragma unroll
  for (unsigned j = 0; j < ChirpPlan::long_radix; ++j) {
    if (column + j * size < plan.outputs) lines[column + j * size] = v[j];
  }
}

}  // namespace planeflow::detail
