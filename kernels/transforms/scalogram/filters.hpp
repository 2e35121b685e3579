#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <planeflow/scalogram.hpp>

#include "transforms/filter_bank/filter_bank.hpp"
#include "transforms/scalogram/wavelet.hpp"

namespace planeflow::detail {

constexpr std::size_t usual_precision = 12;

/// The filters that PyWavelets' method amounts to, one for each scale.
class ScalogramFilters {
 public:
  /// Throws if a parameter is wrong.
  explicit ScalogramFilters(const Scalogram& parameters);

  [[nodiscard]] const std::vector<double>& scales() const { return scales_; }
  [[nodiscard]] Filters described() const;
  /// At least the sum of any filter's magnitudes.
  [[nodiscard]] double largest_gain() const;
  /// Of false bands, if the filters have any that can be seen.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  [[nodiscard]] std::size_t index_in_integral(double scale, std::size_t tap) const;
  [[nodiscard]] std::size_t count_taps(double scale) const;
  [[nodiscard]] std::size_t reach(double scale) const { return (count_taps(scale) + 1) / 2; }
  [[nodiscard]] std::vector<FarTap> far_taps() const;
  void write_taps(double scale, std::span<const std::complex<double>> integral,
                  const Blocking& blocking, std::span<Complex> taps) const;

  std::vector<double> scales_;
  Wavelet wavelet_;
  std::size_t points_;
  double step_;
  std::string key_;
};

}  // namespace planeflow::detail
