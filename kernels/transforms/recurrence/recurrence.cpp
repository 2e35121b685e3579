#include <fmt/format.h>

#include <algorithm>

#include "common/refuse.hpp"
#include "transforms/recurrence/percentile.hpp"

namespace planeflow {
namespace {

constexpr std::size_t widest = std::size_t{1} << 30U;

void check(const Recurrence& parameters) {
  if (parameters.threshold && !(*parameters.threshold > 0)) {
    detail::refuse_parameter(fmt::format("threshold {} is not positive", *parameters.threshold));
  }
  if (parameters.threshold && parameters.percentage) {
    detail::refuse_parameter(
        "threshold and percentage both say what counts as near; give one of them");
  }
}

double threshold_on_host(const detail::Percentile& percentile, const HostChunk& chunk) {
  const auto [in, out] = percentile.batch[0];
  // A cancelled job ends between two workers.
  const std::size_t workers = 1 + (out.plane.size() * percentile.embedding.dimension >> 26U);
  const auto find = [&] {
    detail::SearchOn<Backend::host> search{};
    detail::select_keys(chunk, 1, workers, 64, percentile, &search);
    return detail::DistanceKeys::distance_of(search.key);
  };
  return out.size() == out.plane.size() ? find()
                                        : percentile.of_tiled_plane(chunk, in.values(), find);
}

class RecurrenceTransform final : public Transform {
 public:
  RecurrenceTransform(const Recurrence& parameters, const Incoming& incoming)
      : parameters_(parameters),
        embedding_{parameters.dimension, parameters.delay, parameters.threshold.value_or(-1)},
        sample_rate_(incoming.sample_rate) {
    check(parameters);
  }

  [[nodiscard]] Shape shape(std::size_t length) const override {
    const std::size_t reach = (embedding_.dimension - 1) * embedding_.delay;
    if (reach < length) return {length - reach, length - reach};
    detail::refuse_parameter(
        fmt::format("dimension {} and delay {} need more than {} samples, and it has {}",
                    embedding_.dimension, embedding_.delay, reach, length));
  }

  [[nodiscard]] Symmetry symmetry() const override {
    return {.degree = parameters_.threshold || parameters_.percentage ? 0U : 1U,
            .ignores_offset = true};
  }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    detail::Embedding embedding = embedding_;
    if (const auto percentage = parameters_.percentage) {
      embedding.threshold = threshold_on_host({embedding_, *percentage, as_batch(work)}, chunk);
    }
    // The one tile that a resize needs may take minutes, so a cancelled job ends between two bands.
    const TileView<float>& out = work.out;
    const std::size_t band = 1 + (std::size_t{1} << 26U) / embedding.dimension / out.columns.count;
    for (std::size_t row = out.rows.first; row < out.rows.end() && !chunk.cancelled();
         row += band) {
      const Tile tile{out.plane, {row, std::min(band, out.rows.end() - row)}, out.columns};
      detail::plot_on_host(embedding, {work.in, {tile, &out(row, out.columns.first)}});
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    if (!parameters_.percentage) return detail::plot_on_cuda(embedding_, chunk, batch);
    detail::plot_on_cuda({embedding_, *parameters_.percentage, batch}, chunk, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    const bool searches = parameters_.percentage && request.backend == Backend::cuda;
    return searches ? carved_bytes<detail::SearchOn<Backend::cuda>>(request.tiles) : 0;
  }

  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    return (parameters_.percentage ? 60 : 4) * static_cast<double>(embedding_.dimension) *
           static_cast<double>(tile.size());
  }

  [[nodiscard]] Meaning meaning() const override {
    if (parameters_.threshold || parameters_.percentage) return {.span = Extremes{0, 1}};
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

Declaration Recurrence::declaration() {
  const Precondition embedded{"a `dimension` above 1", [](const Values& values) {
                                return std::get<std::size_t>(values.at("dimension")) > 1;
                              }};
  return declare<Recurrence, RecurrenceTransform>(
      "recurrence", "The distances between all states, as pyts' RecurrencePlot",
      {{"dimension", &Recurrence::dimension, "Samples in a state", {1, widest}},
       {"delay",
        &Recurrence::delay,
        "Their distance",
        {.least = 1, .most = widest, .needs = embedded}},
       {"threshold", &Recurrence::threshold,
        "Give 1 where the distance is below X, and 0 elsewhere"},
       {"percentage",
        &Recurrence::percentage,
        "The same, where X percent of the plane's distances set the threshold",
        {0, 100}}});
}

}  // namespace planeflow
