#pragma once

#include <algorithm>
#include <vector>

namespace planeflow::detail {

/// Of at least one value.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace planeflow::detail
