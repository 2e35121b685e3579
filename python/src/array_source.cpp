#include "array_source.hpp"

#include <utility>

namespace planeflow::python {

std::shared_ptr<Source> array_source(std::vector<StridedArray> arrays, DType dtype) {
  return strided_source(std::move(arrays), dtype);
}

}  // namespace planeflow::python
