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

/// One of the numbers in an array of octets.
inline Complex number_at(const Octet* octets, std::size_t index) {
  const Octet& octet = octets[index / octet_size];
  return {octet.re[index % octet_size], octet.im[index % octet_size]};
}

inline void set_number(Octet* octets, std::size_t index, Complex z) {
  Octet& octet = octets[index / octet_size];
  octet.re[index % octet_size] = z.re;
  octet.im[index % octet_size] = z.im;
}

}  // namespace planeflow::detail
