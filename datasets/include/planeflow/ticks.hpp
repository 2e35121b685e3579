#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/transform.hpp>

namespace planeflow::datasets {

struct Tick {
  /// Where it lies among the rows or columns. The middle of the first is 0.
  double index = 0;
  std::string text;
};

/// Round numbers along an axis of `count` positions, in the order of their indices: at most `most`,
/// which is 2 or more. An axis too short to hold any gets its first position.
std::vector<Tick> round_ticks(const Axis& axis, std::size_t count, std::size_t most);

}  // namespace planeflow::datasets
