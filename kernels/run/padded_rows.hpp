#pragma once

#include <cstddef>
#include <vector>

#include <planeflow/padding.hpp>

namespace planeflow::detail {

/// What both back ends need to know of a `Padding`. Widths count real numbers.
struct PaddedRows {
  PaddedRows(const Plan& plan, const Padding& padding);

  std::size_t rows = 0;
  std::size_t padded_width = 0;
  /// For each plane. `lengths` is empty unless they are wanted.
  std::vector<std::size_t> widths;
  std::vector<std::size_t> lengths;
};

}  // namespace planeflow::detail
