#pragma once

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

  [[nodiscard]] Shape shape(std::size_t length) const;
  static Declaration declaration();
};

}  // namespace planeflow
