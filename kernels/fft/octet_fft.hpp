#pragma once

// Unscaled FFTs on the host, which any number of threads may run at once. They leave a spectrum's
// bins out of order, since neither a convolution nor a spectrogram has to sort them.

#include <cstddef>
#include <vector>

#include "common/octet.hpp"

namespace planeflow::detail {

/// Eight FFTs side by side, one at each position of the octets.
class OctetFft {
 public:
  /// Splits a run of `radix * stride` octets into `radix` runs, or joins those.
  struct Pass {
    std::size_t radix = 0;
    std::size_t stride = 0;
    /// `radix - 1` for each step of the stride.
    std::vector<Complex> twiddles{};
  };

  /// A multiple of 8 without a prime factor above 5.
  static bool has_size(std::size_t size);
  explicit OctetFft(std::size_t size);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  /// For each bin, the octet of the spectrum that holds it.
  [[nodiscard]] const std::vector<std::size_t>& places() const { return places_; }
  /// From the longest run to the shortest. The last has the radix 8 and the stride 1.
  [[nodiscard]] const std::vector<Pass>& passes() const { return passes_; }

  void forward(Octet* values) const;

 private:
  std::vector<Pass> passes_;
  std::vector<std::size_t> places_;
};

/// One FFT: an `OctetFft` of every eighth value, and a pass across the eight.
class BlockFft {
 public:
  static constexpr std::size_t smallest = octet_size * octet_size;

  /// A multiple of `smallest` without a prime factor above 5.
  explicit BlockFft(std::size_t size);

  [[nodiscard]] std::size_t size() const { return octet_size * eighths_.size(); }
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
  OctetFft eighths_;
  /// Each lies where the spectrum has the bin that it belongs to.
  std::vector<Octet> twiddles_;
};

}  // namespace planeflow::detail
