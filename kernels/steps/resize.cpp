#include <algorithm>
#include <vector>

#include "steps/fusion.hpp"

namespace planeflow {
namespace {

using detail::ResizeTaps;

Interval taps_of(std::size_t from, std::size_t to, Interval positions) {
  const std::size_t first = ResizeTaps(from, to, positions.first).first();
  return {first, ResizeTaps(from, to, positions.end() - 1).end() - first};
}

Axis resized(Axis axis, std::size_t from, std::size_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  axis.first += axis.step * (scale - 1) / 2;
  axis.step *= scale;
  if (axis.positions.empty()) return axis;
  std::vector<double> positions(to);
  for (std::size_t i = 0; i < to; ++i) {
    const double at = std::clamp((static_cast<double>(i) + 0.5) * scale - 0.5, 0.0,
                                 static_cast<double>(from - 1));
    const auto below = static_cast<std::size_t>(at);
    positions[i] = std::lerp(axis.positions[below], axis.positions[std::min(below + 1, from - 1)],
                             at - std::floor(at));
  }
  axis.positions = std::move(positions);
  return axis;
}

class ResizeStep final : public PlaneStep, public detail::BuiltInStep {
 public:
  explicit ResizeStep(const Resize& size) : size_(size) {}

  [[nodiscard]] Shape shape(const Shape& in) const override {
    return {size_.rows, size_.columns, in.channels};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    return {in, taps_of(in.rows, size_.rows, out.rows),
            taps_of(in.columns, size_.columns, out.columns)};
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const StepWork& work) const override { detail::resize_on_host(work); }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::resize_on_cuda(chunk, batch);
  }
#endif

  [[nodiscard]] const detail::BuiltInStep* built_in() const final { return this; }

  bool join(detail::Fusion& fusion) const override {
    if (!fusion.map.has_linear && !fusion.map.has_clip && fusion.map.decibels.added == 0)
      fusion.resized_columns = size_.columns;
    return false;
  }

  [[nodiscard]] std::size_t own_columns(const Shape& in, std::size_t own) const override {
    const double share = static_cast<double>(own) / static_cast<double>(in.columns);
    return static_cast<std::size_t>(std::ceil(share * static_cast<double>(size_.columns)));
  }

  [[nodiscard]] Meaning meaning(const Meaning& in) const override { return in; }

  [[nodiscard]] Axes axes(const Shape& shape, Axes in) const override {
    return {resized(std::move(in.rows), shape.rows, size_.rows),
            resized(std::move(in.columns), shape.columns, size_.columns)};
  }

 private:
  Resize size_;
};

}  // namespace

Declaration Resize::declaration() {
  Declaration declaration = declare<Resize, ResizeStep>(
      "resize", "Resize each plane, as Pillow's BILINEAR, which averages when it shrinks",
      {{"rows",
        &Resize::rows,
        "The new height",
        {.least = 1, .most = 0x1p24, .required = true, .placeholder = "ROWS"}},
       {"columns",
        &Resize::columns,
        "The new width",
        {.least = 1, .most = 0x1p30, .required = true, .placeholder = "COLUMNS"}}});
  declaration.separator = 'x';
  declaration.effect = Declaration::Effect::resizes;
  return declaration;
}

}  // namespace planeflow
