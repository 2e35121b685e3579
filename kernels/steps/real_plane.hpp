#pragma once

#include <string>

#include <planeflow/tile.hpp>

#include "common/refuse.hpp"

namespace planeflow::detail {

/// Gives the shape back. Throws if it has several values at each position.
inline Shape real_plane(const Shape& in, const char* step) {
  if (in.channels == 1) return in;
  refuse_parameter(std::string(step) +
                   " needs a plane of real numbers, not of complex ones or colours");
}

}  // namespace planeflow::detail
