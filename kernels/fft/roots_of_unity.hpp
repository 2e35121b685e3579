#pragma once

#include <complex>
#include <cstddef>
#include <numbers>
#include <vector>

#include <planeflow/complex.hpp>

namespace planeflow::detail {

/// `exp(2 pi i power / order)`, as a product from two short tables, which is quicker than a sine.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(std::size_t order) {
    while (order >> (2 * fine_bits_) > 1) ++fine_bits_;
    const std::size_t fine_count = std::size_t{1} << fine_bits_;
    const double step = 2 * std::numbers::pi / static_cast<double>(order);
    const auto root = [=](std::size_t n) { return std::polar(1.0, step * static_cast<double>(n)); };
    for (std::size_t power = 0; power < fine_count; ++power) fine_.push_back(root(power));
    for (std::size_t power = 0; power < order; power += fine_count) coarse_.push_back(root(power));
  }

  /// `power` is below the order.
  Complex operator[](std::size_t power) const {
    const std::complex<double> z = coarse_[power >> fine_bits_] * fine_[power & (fine_.size() - 1)];
    return {static_cast<float>(z.real()), static_cast<float>(z.imag())};
  }

 private:
  unsigned fine_bits_ = 0;
  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

}  // namespace planeflow::detail
