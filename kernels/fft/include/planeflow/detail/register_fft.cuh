#pragma once

// Small FFTs in one thread's registers. Their exponent is positive, and they do not scale.

#include <cuda_runtime.h>

#include <numbers>
#include <type_traits>
#include <utility>

#include <planeflow/complex.hpp>

namespace planeflow::detail {

__device__ inline Complex times_i(Complex z) { return {-z.im, z.re}; }

/// The library is compiled so that no product is fused into a sum unless it is written so.
__device__ inline Complex times(Complex a, Complex b) {
  return {fmaf(a.re, b.re, -a.im * b.im), fmaf(a.re, b.im, a.im * b.re)};
}
__device__ inline Complex times(float a, Complex b) { return {a * b.re, a * b.im}; }

/// `a * b + sum`
__device__ inline Complex add_product(Complex a, Complex b, Complex sum) {
  return {fmaf(a.re, b.re, fmaf(-a.im, b.im, sum.re)), fmaf(a.re, b.im, fmaf(a.im, b.re, sum.im))};
}
__device__ inline Complex add_product(float a, Complex b, Complex sum) {
  return {fmaf(a, b.re, sum.re), fmaf(a, b.im, sum.im)};
}

/// Two values that one instruction loads.
struct alignas(16) ComplexPair {
  Complex first;
  Complex second;
};

/// Calls `visit` with each number below `count`, as a constant.
template <unsigned count, class Visit>
__device__ __forceinline__ void for_each_constant(const Visit& visit) {
  if constexpr (count > 0) {
    for_each_constant<count - 1>(visit);
    visit(std::integral_constant<unsigned, count - 1>());
  }
}

/// The cosine (`first` = 0) or the sine (1) of a share of a turn, by its series.
constexpr float turn_series(unsigned first, double share) {
  const double angle = 2 * std::numbers::pi * share;
  double term = first == 0 ? 1 : angle;
  double sum = 0;
  for (unsigned power = first; power < 60; power += 2) {
    sum += term;
    term *= -angle * angle / ((power + 1) * (power + 2));
  }
  return static_cast<float>(sum);
}

template <unsigned k, unsigned n>
constexpr float turn_cosine = turn_series(0, static_cast<double>(k) / n);
template <unsigned k, unsigned n>
constexpr float turn_sine = turn_series(1, static_cast<double>(k) / n);

/// `z`, turned by `k / n` of a circle.
template <unsigned k, unsigned n>
__device__ __forceinline__ Complex turned(Complex z) {
  if constexpr (k == 0) {
    return z;
  } else if constexpr (4 * k == n) {
    return times_i(z);
  } else if constexpr (2 * k == n) {
    return {-z.re, -z.im};
  } else {
    return times(z, {turn_cosine<k, n>, turn_sine<k, n>});
  }
}

__device__ __forceinline__ void register_fft(Complex (&v)[2]) {
  const Complex sum = v[0] + v[1];
  v[1] = v[0] - v[1];
  v[0] = sum;
}

__device__ __forceinline__ void register_fft(Complex (&v)[4]) {
  const Complex a = v[0] + v[2];
  const Complex b = v[0] - v[2];
  const Complex c = v[1] + v[3];
  const Complex d = times_i(v[1] - v[3]);
  v[0] = a + c;
  v[1] = b + d;
  v[2] = a - c;
  v[3] = b - d;
}

constexpr unsigned least_factor(unsigned number) {
  unsigned factor = 2;
  while (number % factor != 0) ++factor;
  return factor;
}

/// The largest power of its least prime factor that divides a number.
constexpr unsigned least_factor_power(unsigned number) {
  unsigned power = 1;
  while (number % (power * least_factor(number)) == 0) power *= least_factor(number);
  return power;
}

template <unsigned size>
constexpr unsigned first_prime = least_factor(size);
template <unsigned size>
constexpr unsigned first_prime_power = least_factor_power(size);

template <unsigned size>
__device__ __forceinline__ void register_fft(Complex (&v)[size]);

/// For an odd prime. A point and its mirror share their cosine and their sine.
template <unsigned size>
__device__ __forceinline__ void prime_fft(Complex (&v)[size]) {
  constexpr unsigned half = size / 2;
  const Complex first = v[0];
  Complex sums[half];
  Complex differences[half];
#pragma unroll
  for (unsigned i = 0; i < half; ++i) {
    sums[i] = v[i + 1] + v[size - 1 - i];
    differences[i] = times_i(v[i + 1] - v[size - 1 - i]);
    v[0] = v[0] + sums[i];
  }
  for_each_constant<half>([&](auto before) {
    constexpr unsigned bin = decltype(before)::value + 1;
    Complex even = first;
    Complex odd{};
    for_each_constant<half>([&](auto index) {
      constexpr unsigned i = decltype(index)::value;
      constexpr float cosine = turn_cosine<bin*(i + 1) % size, size>;
      constexpr float sine = turn_sine<bin*(i + 1) % size, size>;
      even = add_product(cosine, sums[i], even);
      odd = i == 0 ? times(sine, differences[i]) : add_product(sine, differences[i], odd);
    });
    v[bin] = even + odd;
    v[size - bin] = even - odd;
  });
}

/// Good and Thomas's, which needs no twiddles since `inner` has no factor in common with the rest.
template <unsigned inner, unsigned size>
__device__ __forceinline__ void prime_factor_fft(Complex (&v)[size]) {
  constexpr unsigned outer = size / inner;
  Complex rows[inner][outer];
#pragma unroll
  for (unsigned column = 0; column < outer; ++column) {
    Complex part[inner];
#pragma unroll
    for (unsigned i = 0; i < inner; ++i) part[i] = v[(i * outer + column * inner) % size];
    register_fft(part);
#pragma unroll
    for (unsigned i = 0; i < inner; ++i) rows[i][column] = part[i];
  }
#pragma unroll
  for (unsigned row = 0; row < inner; ++row) register_fft(rows[row]);
#pragma unroll
  for (unsigned bin = 0; bin < size; ++bin) v[bin] = rows[bin % inner][bin % outer];
}

template <unsigned inner, unsigned size>
__device__ __forceinline__ void cooley_tukey_fft(Complex (&v)[size]) {
  constexpr unsigned outer = size / inner;
  Complex rows[inner][outer];
  for_each_constant<outer>([&](auto column) {
    Complex part[inner];
#pragma unroll
    for (unsigned i = 0; i < inner; ++i) part[i] = v[i * outer + decltype(column)::value];
    register_fft(part);
    for_each_constant<inner>([&](auto row) {
      constexpr unsigned r = decltype(row)::value;
      constexpr unsigned c = decltype(column)::value;
      rows[r][c] = turned<r * c, size>(part[r]);
    });
  });
#pragma unroll
  for (unsigned row = 0; row < inner; ++row) {
    register_fft(rows[row]);
#pragma unroll
    for (unsigned i = 0; i < outer; ++i) v[row + inner * i] = rows[row][i];
  }
}

template <unsigned size>
__device__ __forceinline__ void register_fft(Complex (&v)[size]) {
  if constexpr (first_prime<size> == size) {
    prime_fft(v);
  } else if constexpr (first_prime_power<size> < size) {
    prime_factor_fft<first_prime_power<size>>(v);
  } else {
    cooley_tukey_fft<size % 4 == 0 ? 4 : first_prime<size>>(v);
  }
}

/// The point at a share of the unit circle, for tables.
inline Complex on_unit_circle(std::size_t k, std::size_t n) {
  const double angle = 2 * std::numbers::pi * static_cast<double>(k % n) / static_cast<double>(n);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

/// The same in a kernel, for an `n` that is a power of two.
__host__ __device__ inline Complex exact_turn(unsigned k, unsigned n) {
#ifdef __CUDA_ARCH__
  Complex z;
  sincospif(static_cast<float>(2 * k) / static_cast<float>(n), &z.im, &z.re);
  return z;
#else
  return on_unit_circle(k, n);
#endif
}

/// The powers of the point at `k / n` of the unit circle.
template <unsigned count>
class TurnPowers {
 public:
  __device__ __forceinline__ TurnPowers(unsigned k, unsigned n) {
#pragma unroll
    for (unsigned i = 1; i < count; ++i) {
      // Two exact ones keep each chain of products short.
      const unsigned known = i > 4 ? 4 : 1;
      powers_[i] =
          i == 1 || i == 4 ? exact_turn(i * k, n) : times(powers_[i - known], powers_[known]);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Complex turn(Complex z, unsigned power) const {
    return power == 0 ? z : times(z, powers_[power]);
  }

 private:
  Complex powers_[count]{};
};

}  // namespace planeflow::detail
