#include "steps/arithmetic.hpp"
#include "steps/real_plane.hpp"

namespace planeflow {
namespace {

class ColormapStep final : public PlaneStep {
 public:
  ColormapStep(const Colormap& parameters, const Incoming& incoming)
      : table_(detail::color_table(parameters.name)) {
    table_.is_fixed = incoming.meaning.span.has_value();
    table_.span = incoming.meaning.span.value_or(Extremes{});
  }

  [[nodiscard]] Traits traits() const override { return {.needs_extremes = !table_.is_fixed}; }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    detail::real_plane(in, "colormap");
    return {in.rows, in.columns, 3};
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const StepWork& work) const override {
    const detail::ByteScale scale = table_.scale(work);
    float* out = work.out.data;
    for (const float value : work.in.values()) {
      const std::uint32_t color = table_.colors[scale(value)];
      for (std::size_t channel = 0; channel < 3; ++channel)
        *out++ = detail::color_channel(color, channel);
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::color_on_cuda(table_, chunk, batch);
  }
#endif

  [[nodiscard]] Meaning meaning(const Meaning& /*in*/) const override {
    return {.span = Extremes{0, 255}};
  }

 private:
  detail::ColorTable table_;
};

}  // namespace

Declaration Colormap::declaration() {
  return declare<Colormap, ColormapStep>(
      "colormap",
      "Give red, green and blue from 0 to 255, as a last axis: viridis, magma, turbo, jet or gray",
      {{"name",
        &Colormap::name,
        "The map",
        {.choices = {"viridis", "magma", "turbo", "jet", "gray"}, .required = true}}});
}

}  // namespace planeflow
