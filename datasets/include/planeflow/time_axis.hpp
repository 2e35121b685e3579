#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace planeflow::datasets {

/// Time runs along an array's last axis unless the caller or the file names another. This is
/// whether that axis is too short to be believed: it has at most 16 samples, and another axis is 8
/// times as long. Every front end refuses such an array until its time axis is named.
inline bool looks_transposed(std::span<const std::size_t> shape) {
  return shape.size() > 1 && shape.back() <= 16 &&
         std::ranges::max(shape.first(shape.size() - 1)) >= 8 * shape.back();
}

}  // namespace planeflow::datasets
