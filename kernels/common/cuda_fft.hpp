#pragma once

#include <cstddef>

#include <planeflow/chunk.hpp>
#include <planeflow/items.hpp>

#include "common/complex.hpp"

namespace planeflow::detail {

/// Unscaled, batched cuFFT transforms on a chunk's stream. Plans are kept in the lane's state.
class CudaFft {
 public:
  /// `work_area` is used if it is large enough, which one of the data's size nearly always is.
  CudaFft(const CudaChunk& chunk, Span<std::byte> work_area) : chunk_(&chunk), work_(work_area) {}

  /// A plan fixes its batch, so batches are rounded up, by a quarter at most, to few sizes. Arrays
  /// must hold this many transforms, the spare ones filled with zeros.
  static std::size_t padded(std::size_t batch);

  /// In place.
  void forward(Complex* data, std::size_t size, std::size_t batch);
  void inverse(Complex* data, std::size_t size, std::size_t batch);
  /// From `size` real values to `size / 2 + 1` complex ones.
  void forward(float* in, Complex* out, std::size_t size, std::size_t batch);

 private:
  int plan(bool real, std::size_t size, std::size_t batch);

  const CudaChunk* chunk_;
  Span<std::byte> work_;
};

}  // namespace planeflow::detail
