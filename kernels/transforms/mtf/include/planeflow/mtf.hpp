#pragma once

#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The Markov transition field, as `pyts.image.MarkovTransitionField` gives it: for each two
/// samples, how likely the signal is to step from the first one's bin into the second one's.
struct Mtf {
  /// The bins hold equally many samples, or are equally wide, or lie between the quantiles of the
  /// standard normal distribution.
  enum class Strategy { quantile, uniform, normal };

  /// The field is averaged down to so many rows and columns. Empty: the signal's length.
  std::optional<std::size_t> size{};
  std::size_t bins = 8;
  Strategy strategy = Strategy::quantile;
  /// Quantiles that lie within this of each other count as one; pyts has 1e-8. Empty: 1e-8 of the
  /// distance from the first quantile to the last, so that the signal's unit plays no part.
  std::optional<double> tolerance{};

  static Declaration declaration();
};

}  // namespace planeflow
