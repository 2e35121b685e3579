#include <algorithm>
#include <array>
#include <vector>

#include "common/host_support.hpp"
#include "steps/fusion.hpp"

namespace planeflow {
namespace {

using detail::ResizeTaps;

/// For each position of a resized interval, weights that sum to 1.
class AxisWeights {
 public:
  AxisWeights(std::size_t from, std::size_t to, Interval positions) : starts_{0} {
    for (std::size_t position = positions.first; position < positions.end(); ++position) {
      const ResizeTaps taps(from, to, position);
      double sum = 0;
      for (std::size_t at = taps.first(); at < taps.end(); ++at)
        sum += weights_.emplace_back(taps.weight(at));
      const double share = 1 / sum;
      for (std::size_t i = starts_.back(); i < weights_.size(); ++i) weights_[i] *= share;
      firsts_.push_back(taps.first());
      starts_.push_back(weights_.size());
    }
  }

  /// `index` is counted from the interval's start.
  [[nodiscard]] std::size_t first(std::size_t index) const { return firsts_[index]; }
  Span<const double> operator[](std::size_t index) const {
    return {weights_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }

 private:
  std::vector<double> weights_;
  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> starts_;
};

PLANEFLOW_VECTORISED void resize_row(const AxisWeights& across, const TileView<const float>& in,
                                     std::size_t row, Span<float> out) {
  constexpr std::size_t ways = 8;
  const std::size_t channels = in.plane.channels;
  for (std::size_t index = 0; index < out.size(); ++index) {
    const Span<const double> weights = across[index / channels];
    const float* values = &in(row, across.first(index / channels), index % channels);
    double sum = 0;
    std::size_t i = 0;
    if (channels == 1 && weights.size() >= ways) {
      // Several sums can be added side by side.
      std::array<double, ways> sums{};
      for (; i + ways <= weights.size(); i += ways) {
        for (std::size_t way = 0; way < ways; ++way)
          sums[way] += weights[i + way] * values[i + way];
      }
      for (const double part : sums) sum += part;
    }
    for (; i < weights.size(); ++i) sum += weights[i] * values[i * channels];
    out[index] = static_cast<float>(sum);
  }
}

PLANEFLOW_VECTORISED void add_row(double weight, const float* row, Span<double> sums) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * row[i];
}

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

class ResizeStep final : public PlaneStep, public detail::FusibleStep {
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

  /// Along the rows first, and then down the columns.
  void on_host(const StepWork& work) const override {
    const TileView<const float>& in = work.in;
    const TileView<float>& out = work.out;
    const std::size_t width = out.width();
    const AxisWeights across(in.plane.columns, size_.columns, out.columns);
    std::vector<float> narrow(in.rows.count * width);
    for (std::size_t i = 0; i < in.rows.count; ++i) {
      resize_row(across, in, in.rows.first + i, {&narrow[i * width], width});
    }
    const AxisWeights down(in.plane.rows, size_.rows, out.rows);
    std::vector<double> sums(width);
    for (std::size_t i = 0; i < out.rows.count; ++i) {
      std::ranges::fill(sums, 0);
      std::size_t row = down.first(i) - in.rows.first;
      for (const double weight : down[i])
        add_row(weight, &narrow[row++ * width], {sums.data(), width});
      std::ranges::transform(sums, out.data + i * width,
                             [](double sum) { return static_cast<float>(sum); });
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::resize_on_cuda(chunk, batch);
  }
#endif

  bool join(detail::Fusion& fusion) const override {
    if (!fusion.map.has_linear && !fusion.map.has_clip) fusion.resized_columns = size_.columns;
    return false;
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
  return declaration;
}

}  // namespace planeflow
