#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The Gramian angular field, as `pyts.image.GramianAngularField` gives it.
struct Gaf {
  enum class Method { summation, difference };

  /// The signal is averaged down to so many points, from 2 to its length. Empty: its length.
  std::optional<std::size_t> size{};
  Method method = Method::summation;
  /// The averaged signal is scaled to span this part of -1 to 1. Empty: it is taken as it is, and
  /// a sample beyond 1 in magnitude is refused.
  std::optional<std::array<double, 2>> sample_range = std::array{-1.0, 1.0};

  static Declaration declaration();
};

}  // namespace planeflow
