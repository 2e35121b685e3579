#include "steps/reference/reference.hpp"

#include "common/refuse.hpp"

namespace planeflow {
namespace {

class ReferenceStep final : public SignalStep {
 public:
  ReferenceStep(const Reference& parameters, const Incoming& incoming) : kind_(parameters.kind) {
    if (is_median() && incoming.is_complex)
      detail::refuse_parameter("complex samples have no median; give `Reference=mean`");
  }

  [[nodiscard]] Traits traits() const override {
    return {.mixes_channels = true,
            .offset = is_median() ? Offset::unknown : Offset::kept,
            .cost = is_median() ? 24.0 : 4.0};
  }

  [[nodiscard]] std::size_t scratch_bytes(Backend backend, const Tile& in,
                                          const Tile& /*out*/) const override {
    if (backend != Backend::host || !is_median()) return 0;
    return in.rows.count * detail::median_columns * sizeof(float);
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const StepWork& work) const override {
    (is_median() ? detail::subtract_medians_on_host : detail::subtract_means_on_host)(work);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::subtract_reference_on_cuda(kind_, chunk, batch);
  }
#endif

 private:
  [[nodiscard]] bool is_median() const { return kind_ == Reference::Kind::median; }

  Reference::Kind kind_;
};

}  // namespace

Declaration Reference::declaration() {
  return with_effect(
      Declaration::Effect::mixes_channels,
      declare<Reference, ReferenceStep>(
          "reference", "Subtract from each sample the mean or median of its recording's channels",
          {{"kind",
            &Reference::kind,
            "What is subtracted",
            {.choices = {"mean", "median"}, .required = true, .placeholder = "mean|median"}}}));
}

}  // namespace planeflow
