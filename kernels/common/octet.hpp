#pragma once

#include <cstddef>

#include <planeflow/complex.hpp>

namespace planeflow::detail {

constexpr std::size_t octet_size = 8;

/// Eight complex numbers in one cache line. With their parts apart, vectors need no shuffles.
struct alignas(64) Octet {
  float re[octet_size];
  float im[octet_size];
};

constexpr std::size_t wide_bundle_size = 16;

/// A bundle is what a kernel takes at once: an octet, or with AVX-512 one of these.
struct alignas(64) WideBundle {
  float re[wide_bundle_size];
  float im[wide_bundle_size];
};

/// One of the numbers in an array of octets.
inline Complex number_at(const Octet* octets, std::size_t index) {
  const Octet& octet = octets[index / octet_size];
  return {octet.re[index % octet_size], octet.im[index % octet_size]};
}

template <class AnyBundle>
void set_number(AnyBundle* bundles, std::size_t index, Complex z) {
  constexpr std::size_t size = sizeof(AnyBundle) / sizeof(Complex);
  bundles[index / size].re[index % size] = z.re;
  bundles[index / size].im[index % size] = z.im;
}

}  // namespace planeflow::detail
