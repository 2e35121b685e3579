#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "common/refuse.hpp"
#include "steps/cepstrum.hpp"
#include "steps/fusion.hpp"
#include "steps/real_plane.hpp"

namespace planeflow {
namespace {

/// They bound the table of cosines.
constexpr std::size_t most_cepstral_coefficients = 1024;
constexpr std::size_t most_cepstral_rows = 16384;

class MfccStep final : public PlaneStep, public detail::BuiltInStep {
 public:
  MfccStep(const Mfcc& parameters, const Incoming& incoming) : count_(parameters.count) {
    const Meaning::Quantity quantity = incoming.meaning.quantity;
    if (detail::is_linear(quantity)) {
      const Decibels decibels{.floor = parameters.floor.value_or(detail::usual_floor(quantity))};
      cepstrum_ = {true, detail::decibel_scale(decibels, quantity)};
      if (!parameters.floor) cepstrum_.decibels.floor_kind = detail::DecibelScale::Floor::assumed;
    } else if (parameters.floor && incoming.rows) {
      detail::refuse_parameter(
          "`Mfcc.floor` has no effect, since mfcc takes decibels only of powers and magnitudes; "
          "after `Decibels`, give `Decibels.floor`");
    }
  }

  [[nodiscard]] const detail::BuiltInStep* built_in() const final { return this; }
  [[nodiscard]] const char* floor_parameter() const override { return "Mfcc.floor"; }
  [[nodiscard]] const detail::DecibelScale* decibels() const override {
    return cepstrum_.takes_decibels ? &cepstrum_.decibels : nullptr;
  }

  [[nodiscard]] Traits traits() const override {
    return {.needs_extremes = cepstrum_.takes_decibels};
  }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    detail::real_plane(in, "mfcc");
    if (in.rows < count_ || in.rows > most_cepstral_rows) {
      detail::refuse_parameter(fmt::format(
          "mfcc {} needs a plane of {} to {} rows, such as `mels` gives, and this has {}", count_,
          count_, most_cepstral_rows, in.rows));
    }
    return {count_, in.columns};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    return {in, {0, in.rows}, out.columns};
  }

  [[nodiscard]] bool runs_on(Backend /*backend*/) const override { return true; }

  // A stretch of all rows stays in the cache.
  void on_host(const StepWork& work) const override {
    const auto& [in, out, extremes, scratch] = work;
    const std::vector<float> weights = detail::cosine_weights(out.rows, in.rows.count);
    constexpr std::size_t stretch = 256;
    std::vector<float> levels(stretch);
    std::ranges::fill(out.values(), 0.0F);
    for (std::size_t first = out.columns.first; first < out.columns.end(); first += stretch) {
      const Tile part = Tile::whole({1, std::min(stretch, out.columns.end() - first)});
      for (std::size_t row = 0; row < in.rows.count; ++row) {
        const float* values = &in(row, first);
        if (cepstrum_.takes_decibels) {
          detail::decibels_on_host(cepstrum_.decibels,
                                   {{part, values}, {part, levels.data()}, extremes});
          values = levels.data();
        }
        for (std::size_t k = 0; k < out.rows.count; ++k) {
          const float weight = weights[k * in.rows.count + row];
          float* __restrict sums = &out(out.rows.first + k, first);
          for (std::size_t i = 0; i < part.columns.count; ++i) sums[i] += weight * values[i];
        }
      }
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const override {
    detail::cepstrum_on_cuda(cepstrum_, chunk, batch);
  }
#endif

  [[nodiscard]] Meaning meaning(const Meaning& /*in*/) const override { return {}; }

  [[nodiscard]] Axes axes(const Shape& /*shape*/, Axes in) const override {
    return {{.name = "coefficient"}, std::move(in.columns)};
  }

 private:
  std::size_t count_;
  detail::Cepstrum cepstrum_;
};

}  // namespace

// Each weight is one of the cosines of a whole turn in `4 * rows` steps.
std::vector<float> detail::cosine_weights(Interval coefficients, std::size_t rows) {
  const auto size = static_cast<double>(rows);
  std::vector<double> turn(4 * rows);
  for (std::size_t i = 0; i < turn.size(); ++i) {
    turn[i] = std::cos(std::numbers::pi * static_cast<double>(i) / (2 * size));
  }
  std::vector<float> weights;
  for (std::size_t k = coefficients.first; k < coefficients.end(); ++k) {
    const double scale = std::sqrt((k == 0 ? 1 : 2) / size);
    for (std::size_t row = 0; row < rows; ++row) {
      weights.push_back(static_cast<float>(scale * turn[k * (2 * row + 1) % turn.size()]));
    }
  }
  return weights;
}

Declaration Mfcc::declaration() {
  return declare<Mfcc, MfccStep>(
      "mfcc",
      "Give the first N cepstral coefficients of each column in decibels, as librosa's mfcc of "
      "mels",
      {{"count",
        &Mfcc::count,
        "The number of coefficients",
        {.least = 1, .most = most_cepstral_coefficients, .required = true}},
       {"floor",
        &Mfcc::floor,
        "Without --db, smaller values count as X [1e-10 for a power, else 1e-5]",
        {.least = 1e-37, .most = 1e38, .unset = "auto", .flag = "mfcc-floor"}}});
}

}  // namespace planeflow
