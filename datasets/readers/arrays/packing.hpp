#pragma once

#include <cmath>
#include <vector>

#include "readers/arrays/stored_array.hpp"

namespace planeflow::datasets {

/// How a file says that its stored numbers become samples.
struct Packing {
  /// A sample is the stored number times `scale` and its channel's scale, plus `offset`.
  double scale = 1;
  double offset = 0;
  /// One for each index of the array's second axis, or none.
  std::vector<double> channel_scales{};
  /// Stored numbers that stand for a missing sample, as all outside the range do.
  std::vector<double> missing{};
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  /// Whether the bits of a signed type are those of an unsigned number.
  bool is_unsigned = false;

  friend bool operator==(const Packing&, const Packing&) = default;
};

/// Makes an array of real numbers give its samples, with NaN for those that are missing.
void unpack(StoredArray& array, Packing packing);

}  // namespace planeflow::datasets
