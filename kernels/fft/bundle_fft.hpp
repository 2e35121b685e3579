#pragma once

#include <cstddef>
#include <vector>

#include "common/octet.hpp"

namespace planeflow::detail {

/// Unscaled FFTs on the host that run side by side, one at each position of an array of bundles.
/// They leave the bins out of order. Any number of threads may run them at once.
class BundleFft {
 public:
  /// Splits a run of `radix * stride` bundles into `radix` runs, or joins those.
  struct Pass {
    std::size_t radix = 0;
    std::size_t stride = 0;
    /// `radix - 1` for each step of a stride above 1.
    std::vector<Complex> twiddles{};
    /// Only for a radix without a butterfly of its own: a quarter of its DFT's matrix, as two bins
    /// at a time take it.
    std::vector<Complex> matrix{};
  };

  /// A pass of a prime radix costs that many products for each value.
  static constexpr std::size_t largest_radix = 127;

  /// Whether the size has no prime factor above `largest_radix`.
  static bool has_size(std::size_t size);
  /// About the vector operations at a size that it has.
  static double cost(std::size_t size);

  explicit BundleFft(std::size_t size);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  /// For each bin, the bundle of the spectrum that holds it.
  [[nodiscard]] const std::vector<std::size_t>& places() const { return places_; }
  /// From the longest run to the shortest. The last has the stride 1, and the radix 8 if that
  /// divides the size.
  [[nodiscard]] const std::vector<Pass>& passes() const { return passes_; }
  /// Of its tables.
  [[nodiscard]] std::size_t bytes() const { return size() * (sizeof(Complex) + sizeof(size_t)); }

  /// In place. A kernel that `PLANEFLOW_SIMD_512` has chosen passes its own kind of bundle.
  void forward(Octet* values) const;
  void forward(WideBundle* values) const;

 private:
  std::vector<Pass> passes_;
  std::vector<std::size_t> places_;
};

}  // namespace planeflow::detail
