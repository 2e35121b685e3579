#pragma once

// The samples of frames that cannot be loaded as they lie: at an end of the signal, or filtered.

#include "common/edge.cuh"
#include "fft/radix_passes.cuh"
#include "transforms/spectrogram/frame_filter.cuh"

namespace planeflow::detail {

/// The window of one frame, wherever it lies.
class FrameSamples {
 public:
  __device__ FrameSamples(const Framing& framing, const Samples& in, std::size_t start)
      : framing_(&framing), in_(in), start_(start), count_(static_cast<unsigned>(framing.window)) {}

  /// A worker's part of their sum.
  [[nodiscard]] __device__ double sum(Worker worker) const {
    double part = 0;
#pragma unroll 1
    for (unsigned i = worker.index; i < count_; i += worker.count) part += anywhere(i);
    return part;
  }

  /// Calls `put(index, sample)` for a worker's part of the samples, and of the zeros after them up
  /// to `end`. Of two calls for one index, the later is right. `sum` is that of all samples.
  template <class Put>
  __device__ __forceinline__ void visit(Worker worker, unsigned end, double sum,
                                        const Put& put) const {
    const Framing& framing = *framing_;
    if (!framing.filters()) {
#pragma unroll 1
      for (unsigned first = worker.index; first < end; first += loads * worker.count) {
        float x[loads];
#pragma unroll
        for (unsigned j = 0, i = first; j < loads; ++j, i += worker.count)
          x[j] = i < count_ ? in_[start_ + i] : 0;
#pragma unroll
        for (unsigned j = 0, i = first; j < loads; ++j, i += worker.count) {
          if (i < end) put(i, x[j]);
        }
      }
      if (framing.edge == Edge::zeros) return;
    }
    const Complex mean = split_mean(framing.mean(sum));
#pragma unroll 1
    for (unsigned i = worker.index; i < end; i += worker.count) {
      if (!framing.filters() && start_ + i < in_.length) continue;
      float sample = i < count_ ? anywhere(i) : 0;
      if (framing.filters() && i < count_)
        sample = filtered_sample(sample, anywhere(i > 0 ? i - 1 : 0), mean, kept_share(framing));
      put(i, sample);
    }
  }

 private:
  static constexpr unsigned loads = 8;

  [[nodiscard]] __device__ float anywhere(unsigned index) const {
    if (start_ + index < in_.length) return in_[start_ + index];
    return sample_beyond(in_, start_ + index, framing_->edge);
  }

  const Framing* framing_;
  Samples in_;
  std::size_t start_;
  unsigned count_;
};

}  // namespace planeflow::detail
