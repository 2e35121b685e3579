#include "spectrogram/rescale.hpp"

#include <algorithm>

#include <planeflow/spectrogram.hpp>

namespace planeflow {
namespace {

class RescaleStep final : public PlaneStep {
 public:
  explicit RescaleStep(const Rescale& parameters)
      : map_{static_cast<float>(parameters.factor), static_cast<float>(parameters.offset)} {}

  [[nodiscard]] Traits traits() const override {
    return {.pointwise = true, .monotonic = map_.factor >= 0};
  }
  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const StepWork& work) const override {
    std::transform(work.in.data, work.in.data + work.in.size(), work.out.data, map_);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::rescale_on_cuda(map_, chunk, batch);
  }
#endif

  [[nodiscard]] Meaning meaning(const Meaning& /*in*/) const override { return {}; }

 private:
  detail::LinearMap map_;
};

}  // namespace

Declaration Rescale::declaration() {
  return declare<Rescale, RescaleStep>(
      "rescale", "Multiply each value by FACTOR, and add OFFSET",
      {{"factor",
        &Rescale::factor,
        "What each value is multiplied by",
        {.least = -1e30, .most = 1e30, .required = true, .placeholder = "FACTOR"}},
       {"offset",
        &Rescale::offset,
        "What is then added",
        {.least = -1e30, .most = 1e30, .required = true, .placeholder = "OFFSET"}}});
}

}  // namespace planeflow
