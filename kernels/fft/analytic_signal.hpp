#pragma once

// The analytic signal, for both back ends.

#include <planeflow/lines.hpp>

namespace planeflow::detail {

struct CopyOfComplex {
  Batch<TransformWork> batch;
  Complex* out = nullptr;

  PLANEFLOW_HOST_DEVICE void operator()(std::size_t tile, std::size_t index) const {
    const Samples in = batch[tile].in;
    out[tile * in.length + index] = complex_sample(in, index);
  }
};

/// An inverse FFT is the conjugate of the forward FFT of the conjugate. So the first pass leaves
/// the conjugate of the one-sided spectrum, and the second takes that in place.
struct HilbertLine {
  const float* samples;
  std::size_t length;
  Complex* out;
  bool is_second;

  [[nodiscard]] PLANEFLOW_HOST_DEVICE Complex load(std::size_t index) const {
    return is_second ? out[index] : Complex{samples[index] / static_cast<float>(length), 0};
  }

  PLANEFLOW_HOST_DEVICE void store(std::size_t bin, Complex value) const {
    if (is_second) {
      out[bin] = {samples[bin], -value.im};
      return;
    }
    // The mean and the bin at half the rate add only to the real part, which is known.
    out[bin] = bin > 0 && 2 * bin < length ? 2 * conjugate(value) : Complex{};
  }
};

struct HilbertLines {
  Batch<TransformWork> batch;
  Complex* out = nullptr;
  bool is_second = false;

  PLANEFLOW_HOST_DEVICE HilbertLine operator()(std::size_t tile) const {
    const Samples in = batch[tile].in;
    return {in.data, in.length, out + tile * in.length, is_second};
  }
};

template <class ChunkType>
void make_analytic(const ChunkType& chunk, const Batch<TransformWork>& batch, bool is_complex,
                   Complex* out, Span<std::byte> scratch) {
  const std::size_t length = batch[0].in.length;
  if (is_complex) return for_each_index(chunk, batch.count(), length, CopyOfComplex{batch, out});
  for (const bool is_second : {false, true}) {
    fft_lines(chunk, batch.count(), length, scratch, HilbertLines{batch, out, is_second});
  }
}

}  // namespace planeflow::detail
