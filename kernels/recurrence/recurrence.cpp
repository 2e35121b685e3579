#include <fmt/format.h>

#include "common/refuse.hpp"
#include "recurrence/plot.hpp"

namespace planeflow {
namespace {

constexpr std::size_t widest = std::size_t{1} << 30U;

void check(const Recurrence& parameters) {
  detail::require_within("dimension", parameters.dimension, 1, widest);
  detail::require_within("delay", parameters.delay, 1, widest);
  if (parameters.threshold && !(*parameters.threshold > 0)) {
    detail::refuse_parameter(fmt::format("threshold {} is not positive", *parameters.threshold));
  }
}

class RecurrenceTransform final : public Transform {
 public:
  RecurrenceTransform(const Recurrence& parameters, const Incoming& incoming)
      : parameters_(parameters),
        embedding_{parameters.dimension, parameters.delay, parameters.threshold.value_or(0)},
        sample_rate_(incoming.sample_rate) {
    check(parameters);
  }

  [[nodiscard]] Shape shape(std::size_t length) const override { return parameters_.shape(length); }
  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    detail::plot_on_host(embedding_, work);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> /*scratch*/) const override {
    detail::plot_on_cuda(embedding_, chunk, batch);
  }
#endif

  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    return 4 * static_cast<double>(embedding_.dimension) * static_cast<double>(tile.size());
  }

  [[nodiscard]] Meaning meaning() const override {
    if (parameters_.threshold) return {.span = Extremes{0, 1}};
    return {Meaning::Quantity::magnitude};
  }

  [[nodiscard]] Axes axes(std::size_t /*length*/) const override {
    return {Axis::time(sample_rate_), Axis::time(sample_rate_)};
  }

 private:
  Recurrence parameters_;
  detail::Embedding embedding_;
  std::optional<double> sample_rate_;
};

}  // namespace

Shape Recurrence::shape(std::size_t length) const {
  check(*this);
  detail::require_samples(length);
  if ((dimension - 1) * delay >= length) {
    detail::refuse_parameter(
        fmt::format("dimension {} and delay {} need more than {} samples, and it has {}", dimension,
                    delay, (dimension - 1) * delay, length));
  }
  const std::size_t states = detail::Embedding{dimension, delay}.states(length);
  return {states, states};
}

Declaration Recurrence::declaration() {
  return declare<Recurrence, RecurrenceTransform>(
      "recurrence", "The distances between all states, as pyts' RecurrencePlot",
      {{"dimension", &Recurrence::dimension, "Samples in a state", {1, widest}},
       {"delay", &Recurrence::delay, "Their distance", {1, widest}},
       {"threshold", &Recurrence::threshold,
        "Give 1 where the distance is below X, and 0 elsewhere"}});
}

}  // namespace planeflow
