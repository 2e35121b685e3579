#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <planeflow/source.hpp>

namespace planeflow::python {

/// Host memory as NumPy describes it. The last axis is time, and each index of the others a signal.
struct StridedArray {
  const std::byte* data = nullptr;
  DType dtype{};
  /// Whether its bytes are in the other order than the machine's.
  bool swapped = false;
  std::vector<std::size_t> shape{};
  /// In bytes.
  std::vector<std::ptrdiff_t> strides{};
};

/// The signals of all arrays as items of `dtype`, which is one that `generate` takes. Samples are
/// converted as they are read, so no array is ever copied whole.
std::shared_ptr<Source> array_source(std::vector<StridedArray> arrays, DType dtype);

}  // namespace planeflow::python
