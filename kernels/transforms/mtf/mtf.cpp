#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "common/refuse.hpp"
#include "transforms/mtf/transitions.hpp"

namespace planeflow {
namespace {

/// Puts the samples of these ascending ranks in their places. `first` is the rank of `samples[0]`.
void sort_ranks(std::span<float> samples, std::size_t first, std::span<const std::size_t> ranks) {
  if (ranks.empty()) return;
  const std::size_t middle = ranks.size() / 2;
  const std::size_t at = ranks[middle] - first;
  std::ranges::nth_element(samples, samples.begin() + static_cast<std::ptrdiff_t>(at));
  sort_ranks(samples.first(at), first, ranks.first(middle));
  sort_ranks(samples.subspan(at + 1), ranks[middle] + 1, ranks.subspan(middle + 1));
}

class MtfTransform final : public Transform {
 public:
  MtfTransform(const Mtf& parameters, const Incoming& incoming)
      : field_{parameters, parameters.tolerance.value_or(-1)}, sample_rate_(incoming.sample_rate) {}

  [[nodiscard]] Shape shape(std::size_t length) const override {
    const std::size_t points = field_.parameters.size.value_or(length);
    if (points <= length) return {points, points};
    detail::refuse_parameter(
        fmt::format("size is {}; allowed: 1 to the signal's length, which is {}", points, length));
  }

  [[nodiscard]] Symmetry symmetry() const override {
    return {.ignores_offset = field_.parameters.strategy != Mtf::Strategy::normal};
  }

  void on_host(const HostChunk& chunk, const TransformWork& work,
               Span<std::byte> scratch) const override {
    field_.run(chunk, as_batch(work), scratch);
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<TransformWork>& batch,
               Span<std::byte> scratch) const override {
    field_.run_on_cuda(chunk, batch, scratch);
  }
#endif

  [[nodiscard]] std::size_t scratch_bytes(const ScratchRequest& request) const override {
    const std::size_t each = field_.bytes_per_signal(request.longest);
    const std::size_t room = std::min(request.allowance / 4, 32 * detail::MiB);
    return std::clamp<std::size_t>(room / each, 1, request.tiles) * each +
           detail::TransitionField::gaps_between_arrays;
  }

  [[nodiscard]] double cost(std::size_t length, const Tile& tile) const override {
    const auto bins = static_cast<double>(field_.parameters.bins);
    const double terms = tile.plane.rows < length ? bins : 1;
    return (200 + 4 * bins) * static_cast<double>(length) +
           4 * terms *
               (static_cast<double>(tile.size()) + bins * static_cast<double>(tile.plane.rows));
  }

  [[nodiscard]] Axes axes(std::size_t length) const override {
    return detail::point_axes(length, shape(length).rows, sample_rate_);
  }

 private:
  detail::TransitionField field_;
  std::optional<double> sample_rate_;
};

}  // namespace

void detail::find_ranked(const HostChunk& /*chunk*/, const BinnedSignals& all,
                         std::size_t /*signals*/, Span<std::byte> scratch) {
  const Binning& binning = all.binning;
  std::vector<std::size_t> ranks(binning.ranks());
  for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = binning.rank(i);
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  const std::span sorted(carve<float>(scratch, binning.length), binning.length);
  std::copy_n(all.samples, binning.length, sorted.begin());
  sort_ranks(sorted, 0, ranks);
  for (std::size_t i = 0; i < binning.ranks(); ++i) all.ranked[i] = sorted[binning.rank(i)];
}

Declaration Mtf::declaration() {
  const Precondition quantiles{"`strategy=quantile`", [](const Values& values) {
                                 return std::get<std::string>(values.at("strategy")) == "quantile";
                               }};
  return declare<Mtf, MtfTransform>(
      "mtf", "The Markov transition field, as pyts' MarkovTransitionField",
      {{"size",
        &Mtf::size,
        "Average the field down to N rows and columns [the signal's length]",
        {1, 0x1p30}},
       {"bins", &Mtf::bins, "The bins that the samples fall into", {2, 256}},
       {"strategy",
        &Mtf::strategy,
        "Where their edges lie",
        {.choices = {"quantile", "uniform", "normal"}}},
       {"tolerance",
        &Mtf::tolerance,
        "Quantiles within X of each other count as one; pyts has 1e-8 [1e-8 of their spread]",
        {.least = 0, .unset = "auto", .needs = quantiles}}});
}

}  // namespace planeflow
