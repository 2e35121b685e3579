#pragma once

#include <cstddef>
#include <vector>

#include "fft/bundle_fft.hpp"

namespace planeflow::detail {

/// One unscaled FFT on the host, of a line in octets: a `BundleFft` of every eighth value, and a
/// pass across the eight. It leaves the bins out of order, since a convolution need not sort them.
/// Any number of threads may run it at once.
class BlockFft {
 public:
  static constexpr std::size_t smallest = octet_size * octet_size;

  /// A multiple of `smallest` without a prime factor above 5.
  explicit BlockFft(std::size_t size);

  [[nodiscard]] std::size_t size() const { return octet_size * eighths_.size(); }
  /// Of its tables.
  [[nodiscard]] std::size_t bytes() const { return eighths_.bytes() + size() * sizeof(Complex); }
  /// The number of the spectrum that holds a bin.
  [[nodiscard]] std::size_t place(std::size_t bin) const {
    const std::size_t octet = eighths_.places()[bin % eighths_.size()];
    return octet / octet_size * smallest + bin / eighths_.size() * octet_size + octet % octet_size;
  }

  /// Spoils `values`. In both functions the arrays are distinct.
  void forward(Octet* values, Octet* spectrum) const;
  /// Of the spectrum times the filter, unless that is null.
  void inverse(const Octet* spectrum, const Octet* filter, Octet* values) const;

 private:
  BundleFft eighths_;
  /// Each lies where the spectrum has the bin that it belongs to.
  std::vector<Octet> twiddles_;
};

}  // namespace planeflow::detail
