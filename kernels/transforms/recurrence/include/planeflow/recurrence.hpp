#pragma once

#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The distances between all states of a signal, as `pyts.image.RecurrencePlot` gives them.
struct Recurrence {
  /// A state is this many samples, `delay` apart.
  std::size_t dimension = 1;
  std::size_t delay = 1;
  /// If given, the plane is 1 where the distance is strictly below it, and 0 elsewhere.
  std::optional<double> threshold{};
  /// In place of that: the threshold is this percentile of each plane's distances, as with pyts's
  /// `threshold="point"`.
  std::optional<double> percentage{};

  static Declaration declaration();
};

}  // namespace planeflow
