#include <planeflow/ambiguity.hpp>

#include "transforms/ambiguity/surface.hpp"

namespace planeflow {
namespace {

class AmbiguityTransform final : public Transform {
 public:
  AmbiguityTransform(const Ambiguity& parameters, const Incoming& incoming)
      : parameters_(parameters),
        sample_rate_(incoming.sample_rate),
        surface_{incoming.is_complex} {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    require_analytic_length(length);
    return {parameters_.bins.value_or(length), 2 * parameters_.max_delay.value_or(length - 1) + 1};
  }

  [[nodiscard]] bool takes_complex() const override { return true; }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    surface_.run(chunk, as_batch(work), scratch, [&](const auto& delays, Span<std::byte> rest) {
      fft_lines(chunk, delays.lines(), delays.bins(), rest, delays);
    });
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    surface_.run_on_cuda(chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    return surface_.scratch_bytes(request, shape(request.longest));
  }

  /// One FFT gives all rows of a column, and each tile makes the whole analytic signal again.
  [[nodiscard]] Shape grain(std::size_t length) const override { return {shape(length).rows, 64}; }

  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    const auto samples = static_cast<double>(length);
    return 200 * samples + static_cast<double>(ambiguity::delays_of(tile).count) *
                               (60 * static_cast<double>(tile.plane.rows) + 20 * samples);
  }

  [[nodiscard]] Meaning meaning() const override {
    return {Meaning::Quantity::magnitude, Extremes{0, 1}};
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    const auto [rows, columns, channels] = shape(length);
    const auto half = [](std::size_t count) { return std::floor(static_cast<double>(count) / 2); };
    const double step = 1 / static_cast<double>(rows);
    Axes axes{Axis::frequency(sample_rate_, -half(rows) * step, step),
              Axis::time(sample_rate_, -half(columns))};
    axes.rows.name = "Doppler shift";
    axes.columns.name = "delay";
    return axes;
  }

  [[nodiscard]] bool rows_rise() const override { return true; }

 private:
  Ambiguity parameters_;
  std::optional<double> sample_rate_;
  ambiguity::Surface surface_;
};

}  // namespace

Declaration Ambiguity::declaration() {
  return declare<Ambiguity, AmbiguityTransform>(
      "ambiguity", "The narrow-band ambiguity function, by Doppler shift and delay",
      {{"bins",
        &Ambiguity::bins,
        "Doppler shifts, which span the sample rate [the signal's length]",
        {.least = 1, .most = 0x1p24, .unset = "auto"}},
       {"max_delay",
        &Ambiguity::max_delay,
        "The delays run from -N to N samples [one less than the length]",
        {.least = 0, .most = 0x1p24, .unset = "auto"}}});
}

}  // namespace planeflow
