#pragma once

// Small FFTs of real values in one thread's registers. They give the bins up to the middle one.

#include <planeflow/detail/register_fft.cuh>

namespace planeflow::detail {

template <unsigned size>
__device__ __forceinline__ void real_fft(const float (&x)[size], Complex (&bins)[size / 2 + 1]);

/// The even and the odd values are the two parts of a complex signal of half the size.
template <unsigned size>
__device__ __forceinline__ void even_real_fft(const float (&x)[size],
                                              Complex (&bins)[size / 2 + 1]) {
  constexpr unsigned half = size / 2;
  Complex z[half];
#pragma unroll
  for (std::size_t i = 0; i < half; ++i) z[i] = {x[2 * i], x[2 * i + 1]};
  register_fft(z);
  bins[0] = {z[0].re + z[0].im, 0};
  bins[half] = {z[0].re - z[0].im, 0};
  if constexpr (half % 2 == 0) bins[half / 2] = z[half / 2];
  for_each_constant<(half - 1) / 2>([&](auto before) {
    constexpr unsigned bin = decltype(before)::value + 1;
    const Complex mirror = conjugate(z[half - bin]);
    const Complex sum = z[bin] + mirror;
    const Complex odd =
        times(z[bin] - mirror, {turn_sine<bin, size> / 2, -turn_cosine<bin, size> / 2});
    bins[bin] = add_product(0.5F, sum, odd);
    bins[half - bin] = {fmaf(0.5F, sum.re, -odd.re), fmaf(-0.5F, sum.im, odd.im)};
  });
}

template <unsigned size>
__device__ __forceinline__ void prime_real_fft(const float (&x)[size],
                                               Complex (&bins)[size / 2 + 1]) {
  bins[0] = {x[0], 0};
  for_each_constant<size / 2>([&](auto index) {
    constexpr unsigned i = decltype(index)::value + 1;
    const float sum = x[i] + x[size - i];
    const float difference = x[i] - x[size - i];
    bins[0].re += sum;
    for_each_constant<size / 2>([&](auto before) {
      constexpr unsigned bin = decltype(before)::value + 1;
      constexpr float sine = turn_sine<bin * i % size, size>;
      bins[bin] = {fmaf(turn_cosine<bin * i % size, size>, sum, i == 1 ? x[0] : bins[bin].re),
                   i == 1 ? sine * difference : fmaf(sine, difference, bins[bin].im)};
    });
  });
}

/// Cooley and Tukey's, without the rows that mirror others.
template <unsigned size>
__device__ __forceinline__ void odd_real_fft(const float (&x)[size],
                                             Complex (&bins)[size / 2 + 1]) {
  constexpr unsigned inner = first_prime<size>;
  constexpr unsigned outer = size / inner;
  float first_row[outer];
  Complex rows[inner / 2][outer];
  for_each_constant<outer>([&](auto column) {
    float part[inner];
#pragma unroll
    for (unsigned i = 0; i < inner; ++i) part[i] = x[i * outer + decltype(column)::value];
    Complex of_part[inner / 2 + 1];
    real_fft(part, of_part);
    first_row[decltype(column)::value] = of_part[0].re;
    for_each_constant<inner / 2>([&](auto row) {
      constexpr unsigned r = decltype(row)::value;
      constexpr unsigned c = decltype(column)::value;
      rows[r][c] = turned<(r + 1) * c, size>(of_part[r + 1]);
    });
  });
  Complex of_first_row[outer / 2 + 1];
  real_fft(first_row, of_first_row);
#pragma unroll
  for (std::size_t i = 0; i <= outer / 2; ++i) bins[inner * i] = of_first_row[i];
#pragma unroll
  for (unsigned row = 0; row < inner / 2; ++row) {
    register_fft(rows[row]);
#pragma unroll
    for (unsigned i = 0; i < outer; ++i) {
      const unsigned bin = row + 1 + inner * i;
      const bool is_mirrored = 2 * bin > size;
      bins[is_mirrored ? size - bin : bin] = is_mirrored ? conjugate(rows[row][i]) : rows[row][i];
    }
  }
}

template <unsigned size>
__device__ __forceinline__ void real_fft(const float (&x)[size], Complex (&bins)[size / 2 + 1]) {
  if constexpr (size % 2 == 0) {
    even_real_fft(x, bins);
  } else if constexpr (first_prime<size> == size) {
    prime_real_fft(x, bins);
  } else {
    odd_real_fft(x, bins);
  }
}

}  // namespace planeflow::detail
