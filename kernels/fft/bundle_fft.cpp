// The tables of a `BundleFft`. fft_simd.cpp runs them.

#include "fft/bundle_fft.hpp"

#include <cmath>

#include "fft/roots_of_unity.hpp"

namespace planeflow::detail {
namespace {

bool has_own_butterfly(std::size_t radix) { return (radix >= 2 && radix <= 5) || radix == 8; }

/// A radix of 8 has too few registers to be quicker than one of 4, but it saves a pass of 2.
std::vector<std::size_t> radices_of(std::size_t size) {
  const bool ends_in_eight = size % 8 == 0;
  std::size_t rest = ends_in_eight ? size / 8 : size;
  std::vector<std::size_t> radices;
  const auto take = [&](std::size_t radix) {
    for (; rest % radix == 0 && (rest != 8 || radix == 8); rest /= radix) radices.push_back(radix);
  };
  for (const std::size_t radix : {5U, 3U, 4U, 8U, 2U}) take(radix);
  for (std::size_t odd = 7; rest > 1; odd += 2) take(odd);
  if (ends_in_eight) radices.push_back(8);
  if (radices.empty()) radices.push_back(1);
  return radices;
}

std::vector<Complex> quarter_of_matrix(std::size_t radix) {
  const RootsOfUnity roots(radix);
  std::vector<Complex> matrix;
  for (std::size_t bin = 1; bin <= radix / 2; bin += 2) {
    for (std::size_t i = 1; i <= radix / 2; ++i) {
      matrix.push_back(roots[bin * i % radix]);
      matrix.push_back(roots[(bin + 1) * i % radix]);
    }
  }
  return matrix;
}

}  // namespace

bool BundleFft::has_size(std::size_t size) {
  for (std::size_t factor = 2; factor <= largest_radix && size > largest_radix; ++factor) {
    while (size % factor == 0) size /= factor;
  }
  return size <= largest_radix;
}

double BundleFft::cost(std::size_t size) {
  double for_a_value = 0;
  for (const std::size_t radix : radices_of(size)) {
    const auto points = static_cast<double>(radix);
    for_a_value += has_own_butterfly(radix) ? 3 + 2.5 * std::log2(points) : 10 + 1.5 * points;
  }
  return for_a_value * static_cast<double>(size);
}

BundleFft::BundleFft(std::size_t size) : places_{0} {
  const RootsOfUnity roots(size);
  for (const std::size_t radix : radices_of(size)) {
    const std::size_t runs = places_.size();
    Pass& pass = passes_.emplace_back(Pass{radix, size / runs / radix});
    for (std::size_t step = 0; step < pass.stride && pass.stride > 1; ++step) {
      for (std::size_t i = 1; i < radix; ++i) pass.twiddles.push_back(roots[step * i * runs]);
    }
    if (!has_own_butterfly(radix)) pass.matrix = quarter_of_matrix(radix);
    // Each pass sorts the bins by the next digit of their number, from the lowest on.
    for (std::size_t i = 0; i < runs * (radix - 1); ++i)
      places_.push_back(places_[i] + pass.stride);
  }
}

}  // namespace planeflow::detail
