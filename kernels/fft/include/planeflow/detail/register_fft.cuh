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

__device__ __forceinline__ void register_fft(Complex (&v)[5]) {
  const Complex a = v[1] + v[4];
  const Complex b = v[2] + v[3];
  const Complex c = times_i(v[1] - v[4]);
  const Complex d = times_i(v[2] - v[3]);
  const Complex near = add_product(turn_cosine<1, 5>, a, add_product(turn_cosine<2, 5>, b, v[0]));
  const Complex far = add_product(turn_cosine<2, 5>, a, add_product(turn_cosine<1, 5>, b, v[0]));
  const Complex near_turn = add_product(turn_sine<1, 5>, c, times(turn_sine<2, 5>, d));
  const Complex far_turn = add_product(turn_sine<2, 5>, c, times(-turn_sine<1, 5>, d));
  v[0] = v[0] + a + b;
  v[1] = near + near_turn;
  v[2] = far + far_turn;
  v[3] = far - far_turn;
  v[4] = near - near_turn;
}

/// For an even size whose other factors are 2 and at most one 5.
template <unsigned size>
__device__ __forceinline__ void register_fft(Complex (&v)[size]) {
  constexpr unsigned inner = size % 4 == 0 ? 4 : 2;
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
