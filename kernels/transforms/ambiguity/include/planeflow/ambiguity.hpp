#pragma once

#include <cstddef>
#include <optional>

#include <planeflow/generate.hpp>

namespace planeflow {

/// The magnitude of the narrow-band ambiguity function of a complex signal, or of a real one's
/// analytic signal. The rows are Doppler shifts and the columns delays, with 0 in the middle of
/// both, where the plane is 1.
struct Ambiguity {
  /// Empty: the signal's length.
  std::optional<std::size_t> bins{};
  /// In samples, to either side. Empty: one less than the signal's length.
  std::optional<std::size_t> max_delay{};

  static Declaration declaration();
};

}  // namespace planeflow
