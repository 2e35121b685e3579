// The tables of the FFTs. fft_simd.cpp runs them.

#include "fft/octet_fft.hpp"

#include <complex>
#include <numbers>

namespace planeflow::detail {
namespace {

/// `exp(2 pi i power / order)`, as a product from two short tables, which is quicker than a sine.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(std::size_t order) {
    const double step = 2 * std::numbers::pi / static_cast<double>(order);
    const auto root = [=](std::size_t n) { return std::polar(1.0, step * static_cast<double>(n)); };
    for (std::size_t power = 0; power < fine_count; ++power) fine_.push_back(root(power));
    for (std::size_t power = 0; power < order; power += fine_count) coarse_.push_back(root(power));
  }

  Complex operator[](std::size_t power) const {
    const std::complex<double> z = coarse_[power / fine_count] * fine_[power % fine_count];
    return {static_cast<float>(z.real()), static_cast<float>(z.imag())};
  }

 private:
  static constexpr std::size_t fine_count = 64;

  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

/// For a run that is so many times the last pass's. A radix of 8 has too few registers to be
/// quicker than one of 4, but it saves a pass of 2.
std::size_t radix_for(std::size_t factor) {
  if (factor == 8) return 8;
  for (const std::size_t radix : {5U, 3U, 4U}) {
    if (factor % radix == 0) return radix;
  }
  return 2;
}

}  // namespace

bool OctetFft::has_size(std::size_t size) {
  if (size == 0 || size % octet_size != 0) return false;
  for (const std::size_t prime : {2U, 3U, 5U}) {
    while (size % prime == 0) size /= prime;
  }
  return size == 1;
}

OctetFft::OctetFft(std::size_t size) : places_{0} {
  const RootsOfUnity roots(size);
  for (std::size_t run = size; run > octet_size; run = passes_.back().stride) {
    const std::size_t radix = radix_for(run / octet_size);
    Pass& pass = passes_.emplace_back(Pass{radix, run / radix});
    const std::size_t runs = size / run;
    for (std::size_t step = 0; step < pass.stride; ++step) {
      for (std::size_t i = 1; i < radix; ++i) pass.twiddles.push_back(roots[step * i * runs]);
    }
  }
  passes_.push_back({octet_size, 1});
  // Each pass sorts the bins by the next digit of their number, from the lowest on.
  for (const Pass& pass : passes_) {
    const std::size_t known = places_.size();
    for (std::size_t i = 0; i < known * (pass.radix - 1); ++i) {
      places_.push_back(places_[i] + pass.stride);
    }
  }
}

BlockFft::BlockFft(std::size_t size) : eighths_(size / octet_size), twiddles_(size / octet_size) {
  const RootsOfUnity roots(size);
  for (std::size_t bin = 0; bin < eighths_.size(); ++bin) {
    const std::size_t first = place(bin);
    for (std::size_t i = 0; i < octet_size; ++i) {
      set_number(twiddles_.data(), first + i * octet_size, roots[bin * i]);
    }
  }
}

}  // namespace planeflow::detail
