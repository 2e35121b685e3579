#pragma once

// Plans and tables for the FFTs that a block keeps in its shared memory. Their sizes are chosen at
// run time, and their exponent is positive. Nothing here calls a device.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <planeflow/complex.hpp>

namespace planeflow::detail {

/// The shared memory that every GPU from sm_75 on gives a block.
constexpr std::size_t least_shared_bytes = std::size_t{64} * 1024;

/// Divides by multiplying. It is exact while a number times the divisor is below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::size_t value)
      : value_(static_cast<unsigned>(value)), inverse_((0x7FFFFFFFU + value_) / value_) {}

  struct Division {
    unsigned quotient;
    unsigned remainder;
  };

  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned value() const { return value_; }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Division divide(unsigned number) const {
    const unsigned twice = 2 * number;
    const auto quotient = static_cast<unsigned>(std::uint64_t{twice} * inverse_ >> 32U);
    return {quotient, number - quotient * value_};
  }

 private:
  unsigned value_ = 1;
  unsigned inverse_ = 0x80000000U;
};

/// The radices for which a pass is compiled. Each costs build time in proportion to its size.
template <unsigned... radix>
struct Radices {
  static constexpr std::array<unsigned, sizeof...(radix)> all{radix...};
};

/// The point at `k / n` of the unit circle.
std::complex<double> unit_root(std::size_t k, std::size_t n);
inline Complex rounded(std::complex<double> z) {
  return {static_cast<float>(z.real()), static_cast<float>(z.imag())};
}

/// An FFT for making tables. It is slow for a size with a large prime factor.
class TableFft {
 public:
  explicit TableFft(std::size_t size);
  void operator()(std::vector<std::complex<double>>& values) const;

 private:
  std::vector<std::complex<double>> roots_;
};

/// Constants that a plan names by their offsets.
class FftTable {
 public:
  /// Returns the offset of the next value, at which a pair can be loaded.
  unsigned begin_part() {
    values_.resize(values_.size() + values_.size() % 2);
    return static_cast<unsigned>(values_.size());
  }
  void add(Complex value) { values_.push_back(value); }
  void add(std::complex<double> value) { add(rounded(value)); }
  /// A part of two reals to a value, with zeros up to `count` of them. Returns its offset.
  unsigned add_reals(std::span<const float> reals, std::size_t count);
  [[nodiscard]] const std::vector<Complex>& values() const { return values_; }

 private:
  std::vector<Complex> values_;
};

/// A pass of decimation in frequency, in place. A butterfly's values lie `stride` apart.
struct RadixPass {
  Divisor radix;
  Divisor stride;
  /// In each line.
  unsigned butterflies = 0;
  /// For each column below `stride`, its powers from 1 on, filled up to whole pairs.
  unsigned twiddles = 0;
};

/// The passes between an FFT's first and its last. They leave a line as runs for the last one.
struct MiddlePasses {
  MiddlePasses() = default;
  /// For lines of `size` values. A radix of 1 is no pass, and stands last.
  MiddlePasses(std::size_t size, std::array<unsigned, 2> radices, FftTable& table);

  /// The first bin that a run gives, and the reverse.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned bin_of(unsigned run) const {
    const auto digits = each[1].radix.divide(run);
    return digits.quotient + digits.remainder * each[0].radix.value();
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned run_of(unsigned bin) const {
    const auto digits = each[0].radix.divide(bin);
    return digits.quotient + digits.remainder * each[1].radix.value();
  }

  unsigned count = 0;
  RadixPass each[2];
};

/// The fewest and most even radices with this product, if two at most have it.
std::optional<std::array<unsigned, 2>> middle_radices(std::size_t product,
                                                      std::span<const unsigned> radices);

/// Of direct_dft.cuh's first pass over real samples, which takes any radix.
struct DirectPlan {
  /// The rows that a thread finds at a time.
  static constexpr unsigned band = 8;

  DirectPlan() = default;
  /// For `size / radix` columns.
  DirectPlan(std::size_t size, std::size_t radix, FftTable& table);

  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned bands() const { return (rows + band - 1) / band; }

  /// Those up to the middle one. The others would mirror them.
  unsigned rows = 0;
  unsigned columns = 0;
  /// For each band and each term from 1 on, a root for each of the band's rows.
  unsigned roots = 0;
  /// For each row, and each column of it.
  unsigned twiddles = 0;
};

/// Of team_fft.cuh's FFT, in which a team of threads has a line, and each thread 16 of its points.
struct TeamPlan {
  static constexpr unsigned points = 16;
  using Middle = Radices<2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16>;

  /// Ascending. The largest takes a block of 1,024 threads.
  static std::vector<std::size_t> sizes();
  /// The least of them that is not smaller, if any.
  static std::optional<std::size_t> size_from(std::size_t least);
  /// The shared memory that a line takes.
  static std::size_t bytes(std::size_t size) {
    return room(static_cast<unsigned>(size / points)) * sizeof(Complex);
  }

  TeamPlan() = default;
  TeamPlan(std::size_t size, FftTable& table);

  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned size() const { return points * threads.value(); }
  /// Between the 16 rows that the first pass leaves. It is odd, which avoids bank conflicts.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned pitch() const { return threads.value() | 1U; }
  /// The values from one line to the next. The smallest teams have no middle pass and share a
  /// warp's accesses, for which a gap puts them into different banks.
  PLANEFLOW_HOST_DEVICE static unsigned room(unsigned team) {
    return points * (team | 1U) + (team <= points / 2 ? team : 0);
  }

  Divisor threads;
  /// 4, 8 or 16.
  unsigned last_radix = 0;
  MiddlePasses middle;
  /// For each thread the powers 1 and 2 of its twiddle, and then for each 4 and 8.
  unsigned twiddles = 0;
};

}  // namespace planeflow::detail
