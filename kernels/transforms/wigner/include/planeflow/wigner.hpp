#pragma once

#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The Wigner-Ville distribution of a complex signal, or of a real one's analytic signal. Row `k`
/// is at `k / (2 * bins)` of the sample rate, and each sample has a column.
struct Wigner {
  /// Empty: the signal's length.
  std::optional<std::size_t> bins{};
  /// The odd length of a Hamming window over the lags, which smooths along frequency.
  std::optional<std::size_t> lag_window{};
  /// The odd length of a Hamming window that averages along time.
  std::optional<std::size_t> time_window{};

  static Declaration declaration();
};

}  // namespace planeflow
