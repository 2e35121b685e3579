#pragma once

#include <cstddef>

#include <planeflow/chunk.hpp>
#include <planeflow/complex.hpp>
#include <planeflow/items.hpp>

namespace planeflow::detail {

/// Unscaled, batched cuFFT transforms on a chunk's stream. Plans are kept in the lane's state.
class CudaFft {
 public:
  /// `work_area` is used if it is large enough, which one of the data's size nearly always is.
  CudaFft(const CudaChunk& chunk, Span<std::byte> work_area) : chunk_(&chunk), work_(work_area) {}

  /// A plan fixes its batch, so batches are rounded up, by a quarter at most, to few sizes. Arrays
  /// must hold this many transforms, the spare ones filled with zeros.
  static std::size_t padded(std::size_t batch);

  /// A size with a larger prime factor takes Bluestein's method.
  static constexpr std::size_t largest_radix = 127;

  /// For each transform. It is far more for a size with a large prime factor.
  static constexpr std::size_t most_work_bytes_per_value = 12 * sizeof(Complex);
  static std::size_t work_bytes(std::size_t size) {
    std::size_t rest = size;
    for (std::size_t factor = 2; factor <= largest_radix; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    return size * (rest == 1 ? 2 * sizeof(Complex) : most_work_bytes_per_value);
  }

  /// In place.
  void forward(Complex* data, std::size_t size, std::size_t batch);
  void inverse(Complex* data, std::size_t size, std::size_t batch);

 private:
  int plan(std::size_t size, std::size_t batch);

  const CudaChunk* chunk_;
  Span<std::byte> work_;
};

}  // namespace planeflow::detail
