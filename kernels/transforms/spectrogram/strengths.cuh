#pragma once

// From what an FFT has left to the magnitudes or powers of a frame's bins, and to its mel bands.

#include <cstring>

#include "common/quick_root.cuh"
#include "fft/radix_passes.cuh"
#include "transforms/spectrogram/cuda_frame_plans.hpp"

namespace planeflow::detail {

__device__ __forceinline__ float power_of(Complex z) { return fmaf(z.re, z.re, z.im * z.im); }

/// The square may leave float32's range, so `z` is scaled by a power of two. It is within two units
/// in the last place below 2^127, and a fraction of the code of `hypotf`.
__device__ __forceinline__ float magnitude_of(Complex z, float least) {
  const float larger = fmaxf(fmaxf(fabsf(z.re), fabsf(z.im)), least);
  std::uint32_t exponent = 0;
  memcpy(&exponent, &larger, sizeof larger);
  exponent = (exponent & 0x7F000000U) | 0x00800000U;
  const std::uint32_t opposite = 0x7F000000U - exponent;
  float up = 0;
  float down = 0;
  memcpy(&up, &exponent, sizeof up);
  memcpy(&down, &opposite, sizeof down);
  least *= down;
  return quick_root(fmaf(least, least, power_of(times(down, z)))) * up;
}

template <unsigned count>
__device__ __forceinline__ void find_strengths_of(const Complex (&v)[count], Strength kept,
                                                  float (&values)[count]) {
  if (kept.is_magnitude) {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) values[i] = magnitude_of(v[i], kept.least);
  } else {
#pragma unroll
    for (unsigned i = 0; i < count; ++i) values[i] = power_of(v[i]);
  }
}

/// One bin of frames that complex FFTs have left.
class UnpackedBin {
 public:
  /// Of pairs, or of values that are in their order.
  __device__ UnpackedBin(const Unpacking& unpacking, const Complex* table, unsigned bin)
      : is_packed_(unpacking.points > 0), own_(bin) {
    if (!is_packed_) return;
    factors_ = load_constant_pair(table + (unpacking.factors + 2 * bin));
    if (bin == unpacking.points) own_ = 0;
    if (bin > 0) mirror_ = unpacking.points - bin;
  }

  /// Of any values.
  __device__ static UnpackedBin in_rows(const Unpacking& unpacking, const Complex* table,
                                        unsigned bin) {
    const unsigned radix = unpacking.radix.value();
    const auto place = unpacking.radix.divide(bin);
    const unsigned index =
        2 * place.remainder <= radix
            ? place.remainder * unpacking.columns + place.quotient
            : (radix - place.remainder + 1) * unpacking.columns - 1 - place.quotient;
    return {unpacking, table, index};
  }

  /// Of `count` frames whose values lie `pitch` apart. Those after the `last` repeat it.
  template <unsigned count>
  __device__ __forceinline__ void strengths(const Complex* y, std::size_t pitch, unsigned last,
                                            Strength kept, float (&values)[count]) const {
    Complex z[count];
#pragma unroll
    for (unsigned i = 0; i < count; ++i) z[i] = y[min_of(i, last) * pitch + own_];
    if (is_packed_) {
#pragma unroll
      for (unsigned i = 0; i < count; ++i) {
        z[i] = add_product(conjugate(y[min_of(i, last) * pitch + mirror_]), factors_.second,
                           times(z[i], factors_.first));
      }
    }
    find_strengths_of(z, kept, values);
  }

  [[nodiscard]] __device__ float strength(const Complex* y, Strength kept) const {
    float value[1];
    strengths(y, 0, 0, kept, value);
    return value[0];
  }

 private:
  bool is_packed_;
  unsigned own_;
  unsigned mirror_ = 0;
  ComplexPair factors_{};
};

/// Adds a worker's part of a band to the sums of some frames. All arrays are aligned to fours.
template <unsigned count>
__device__ __forceinline__ void add_band(PaddedBand band, const float* weights,
                                         const float* const (&strengths)[count], Worker worker,
                                         float (&sums)[count]) {
  const auto* from =
      reinterpret_cast<const Complex*>(weights + (band.first_weight + 4 * worker.index));
  ComplexPair w = load_constant_pair(from);
#pragma unroll 1
  for (unsigned four = band.first_four + worker.index; four < band.end_four; four += worker.count) {
    from += std::size_t{2} * worker.count;
    const ComplexPair next = load_constant_pair(from);
#pragma unroll
    for (unsigned i = 0; i < count; ++i) {
      const ComplexPair x = reinterpret_cast<const ComplexPair*>(strengths[i])[four];
      sums[i] = fmaf(w.first.im, x.first.im, fmaf(w.first.re, x.first.re, sums[i]));
      sums[i] = fmaf(w.second.im, x.second.im, fmaf(w.second.re, x.second.re, sums[i]));
    }
    w = next;
  }
}

}  // namespace planeflow::detail
