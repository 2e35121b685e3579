#include <planeflow/scalogram.hpp>

#include <algorithm>

#include "common/refuse.hpp"
#include "scalogram/paths.hpp"

namespace planeflow {
namespace {

class ScalogramTransform final : public Transform {
 public:
  ScalogramTransform(const Scalogram& parameters, const Incoming& incoming)
      : parameters_(parameters), bank_(parameters), sample_rate_(incoming.sample_rate) {}

  [[nodiscard]] Shape shape(std::size_t length) const override { return parameters_.shape(length); }

  [[nodiscard]] bool runs_on(Backend backend) const override {
    return backend == Backend::cuda || PLANEFLOW_HAS_FFTW;
  }

#if PLANEFLOW_HAS_FFTW
  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    detail::filter_on_host(bank_, host_filters_, chunk, work, scratch);
  }
#endif

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    detail::filter_on_cuda(bank_, chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(
      [[maybe_unused]] const ScratchRequest& request) const override {
#if PLANEFLOW_HAS_FFTW
    if (request.backend == Backend::host) return detail::filter_host_scratch(bank_, request);
#endif
#if PLANEFLOW_HAS_CUDA
    if (request.backend == Backend::cuda) return detail::filter_cuda_scratch(bank_, request);
#endif
    return 0;
  }

  [[nodiscard]] Interval samples(std::size_t length, const Tile& tile) const override {
    return tile.columns.widened(bank_.reach(tile.rows), length);
  }

  /// The hop of every shorter filter's blocks divides that of the longest's.
  [[nodiscard]] Shape grain(std::size_t length) const override {
    return {1, std::min(length, bank_.widest_blocking(bank_.length_class(length)).hop)};
  }

  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    return 40 * static_cast<double>(tile.size());
  }

  [[nodiscard]] Meaning meaning() const override { return {Meaning::Quantity::magnitude}; }

  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    return {{.name = "scale", .positions = parameters_.scales}, Axis::time(sample_rate_)};
  }

 private:
  Scalogram parameters_;
  detail::FilterBank bank_;
  std::optional<double> sample_rate_;
  mutable detail::SharedTables<detail::HostFilters> host_filters_;
};

}  // namespace

std::vector<double> Scalogram::geometric_scales(double min, double max, std::size_t count) {
  try {
    return geometric(min, max, count);
  } catch (const Error& error) {
    detail::refuse_parameter(std::string("scales ") + error.what());
  }
}

Shape Scalogram::shape(std::size_t length) const {
  detail::require_samples(length);
  return {scales.size(), length};
}

Declaration Scalogram::declaration() {
  return declare<Scalogram, ScalogramTransform>(
      "scalogram", "The magnitude of the continuous wavelet transform, as PyWavelets' cwt",
      {{"scales",
        &Scalogram::scales,
        "A row for each: 2,4,8, or MIN:MAX:COUNT in geometric steps, or MIN..MAX for every whole "
        "number",
        {.required = true}},
       {"wavelet", &Scalogram::wavelet, "mexh, morl, gausN, cgauN, cmorB-C, shanB-C or fbspM-B-C"},
       {"precision", &Scalogram::precision, "Sample the wavelet at 2^N points", {1, 24}}});
}

}  // namespace planeflow
