#pragma once

#include <cstddef>
#include <vector>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// A stored plane, averaged down or stretched to the rows and columns of `size`, row by row.
/// Colours keep their three channels, and a complex number gives its magnitude. It never holds a
/// whole row. A timeline's gaps do not count, and a pixel that has only gaps is NaN.
std::vector<double> thumbnail(const Planes& planes, const PlaneReader& reader, std::size_t plane,
                              const Shape& size);

}  // namespace planeflow::datasets
