#pragma once

#include <memory>
#include <vector>

#include <planeflow/strided.hpp>

namespace planeflow::python {

/// The signals of NumPy's arrays as items of `dtype`, which is one that `generate` takes.
std::shared_ptr<Source> array_source(std::vector<StridedArray> arrays, DType dtype);

}  // namespace planeflow::python
