#pragma once

#include <utility>

#include <planeflow/step.hpp>

#include "steps/filters/convolution.hpp"

namespace planeflow::detail {

/// A step that is one convolution on the signal's odd extension.
class FilterStep : public SignalStep {
 public:
  explicit FilterStep(Convolution convolution) : convolution_(std::move(convolution)) {}

  [[nodiscard]] Traits traits() const override {
    return {.offset = convolution_.form.gain == 0 ? Offset::removed : Offset::kept,
            .cost = convolution_.cost()};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    return {in, out.rows, convolution_.samples_for(out.columns, in.columns)};
  }

  [[nodiscard]] std::size_t scratch_bytes(Backend backend, const Tile& /*in*/,
                                          const Tile& out) const override {
    return convolution_.scratch_bytes(backend, out);
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }
  void on_host(const StepWork& work) const override { convolve_on_host(convolution_, work); }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    convolve_on_cuda(convolution_, chunk, batch);
  }
#endif

 private:
  Convolution convolution_;
};

}  // namespace planeflow::detail
