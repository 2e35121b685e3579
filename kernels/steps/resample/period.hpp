#pragma once

// Where a resampled signal's samples lie among the filtered ones, for both back ends.
//
// A resampler first takes a sharp low-pass filter at the input's rate, or at twice that. The result
// is at least twice oversampled, so a short kernel interpolates it at any position.

#include <cstddef>

#include <planeflow/tile.hpp>

namespace planeflow::detail {

constexpr unsigned interpolation_taps = 16;
/// So many of them lie before the filtered value that precedes a position.
constexpr unsigned taps_before = interpolation_taps / 2 - 1;

struct SignedInterval {
  std::ptrdiff_t first = 0;
  std::size_t count = 0;
};

/// `whole + rest / Period::out`.
struct Position {
  std::size_t whole = 0;
  std::size_t rest = 0;
};

/// `in` samples take the time of `out` resampled ones.
struct Period {
  std::size_t in = 1;
  std::size_t out = 1;

  /// `a * b / divisor`, whatever the size of the product.
  PLANEFLOW_HOST_DEVICE static Position quotient(std::size_t a, std::size_t b,
                                                 std::size_t divisor) {
    if (((a >> 42U) | (b >> 21U)) == 0) return {a * b / divisor, a * b % divisor};
    using Wide = __uint128_t;
    const auto whole = static_cast<std::size_t>(Wide{a} * b / divisor);
    return {whole, a * b - whole * divisor};
  }

  /// The filtered values for each sample of the input.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE unsigned phases() const { return in >= 2 * out ? 1 : 2; }

  /// Of a resampled sample, among the filtered values.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE Position position(std::size_t sample) const {
    return quotient(sample, in * phases(), out);
  }

  PLANEFLOW_HOST_DEVICE void advance(Position& position, Position step) const {
    position.rest += step.rest;
    const bool carries = position.rest >= out;
    position.whole += step.whole + (carries ? 1 : 0);
    if (carries) position.rest -= out;
  }

  /// The samples of the input at which the filter has to run for these resampled ones.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE SignedInterval filtered_for(Interval samples) const {
    const unsigned shift = phases() - 1;
    const std::ptrdiff_t first =
        (static_cast<std::ptrdiff_t>(position(samples.first).whole) - taps_before) >> shift;
    const std::size_t last = (position(samples.end() - 1).whole + interpolation_taps / 2) >> shift;
    return {first, last + 1 - static_cast<std::size_t>(first)};
  }

  /// The length of a resampled signal is rounded up. libsoxr rounds it to nearest, and as in
  /// librosa a last sample that it leaves out is 0.
  [[nodiscard]] std::size_t resampled_length(std::size_t length) const {
    const Position exact = quotient(length, out, in);
    return exact.whole + (exact.rest > 0 ? 1 : 0);
  }
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::size_t computed_length(std::size_t length) const {
    const Position exact = quotient(length, out, in);
    return exact.whole + (2 * exact.rest >= in ? 1 : 0);
  }
};

}  // namespace planeflow::detail
