#pragma once

// Numbers of any type, byte order and spacing, as the samples that a job takes.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <planeflow/dtype.hpp>
#include <planeflow/source.hpp>

namespace planeflow {

/// How numbers are stored.
struct SampleFormat {
  /// A signed integer may also have 3 bytes.
  DType dtype{};
  /// Whether their bytes are in the other order than the machine's.
  bool swapped = false;
  /// A sample is `scale` times the stored number, plus `offset`. Both parts of a complex one are.
  double scale = 1;
  double offset = 0;

  friend bool operator==(const SampleFormat&, const SampleFormat&) = default;
};

/// Converts stored numbers to samples.
class SampleConverter {
 public:
  /// Real numbers become float32 or float64, and complex ones complex64 or complex128. Without a
  /// scale and an offset they may also keep their type. Throws an `Error` for any other pair.
  SampleConverter(const SampleFormat& from, DType to);

  /// Fills `to` with the numbers at `from` and at every `stride` bytes after it.
  void operator()(const std::byte* from, std::ptrdiff_t stride, std::span<std::byte> to) const;

 private:
  /// Of each part, if the numbers are complex.
  SampleFormat part_;
  bool is_complex_;
  std::size_t sample_bytes_;
  void (*convert_)(const SampleFormat&, const std::byte*, std::ptrdiff_t,
                   std::span<std::byte>) = nullptr;
};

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

/// The signals of all arrays as items of `dtype`. Samples are converted as they are read, so no
/// array is copied whole, and the memory must outlive the source.
std::shared_ptr<Source> strided_source(std::vector<StridedArray> arrays, DType dtype);

}  // namespace planeflow
