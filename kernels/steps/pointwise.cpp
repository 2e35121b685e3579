// The steps that change each value by itself: logarithms, rescaling and the range.

#include <fmt/format.h>

#include <algorithm>

#include <planeflow/spectrogram.hpp>

#include "common/refuse.hpp"
#include "steps/fusion.hpp"
#include "steps/real_plane.hpp"

namespace planeflow {
namespace {

using detail::refuse_parameter;
using Quantity = Meaning::Quantity;

/// Just below the level of the smallest normal float32.
constexpr float level_of_no_density = -380;

template <class Map>
class PointwiseStep : public PlaneStep, public detail::BuiltInStep {
 public:
  explicit PointwiseStep(const Map& map) : map_(map) {}

  [[nodiscard]] bool runs_on(Backend /*backend*/) const final { return true; }

  void on_host(const StepWork& work) const final {
    if constexpr (std::is_same_v<Map, detail::DecibelScale>) {
      detail::decibels_on_host(map_, work);
    } else {
      const Span<const float> in = work.in.values();
      std::transform(in.begin(), in.end(), work.out.data, map_.for_plane(work.extremes));
    }
  }

#if PLANEFLOW_HAS_CUDA
  void on_cuda(const CudaChunk& chunk, const Batch<StepWork>& batch) const final {
    detail::ValueMap alone;
    alone.add(map_);
    detail::map_on_cuda(alone, chunk, batch);
  }
#endif

  [[nodiscard]] const detail::BuiltInStep* built_in() const final { return this; }

  /// A kernel finds only the greatest value, which is all that a monotonic step needs.
  bool join(detail::Fusion& fusion) const final {
    const Traits own = traits();
    if ((own.needs_extremes && !own.monotonic) || !fusion.map.add(map_)) return false;
    fusion.needs_peak = fusion.needs_peak || own.needs_extremes;
    ++fusion.steps;
    return true;
  }

 protected:
  [[nodiscard]] const Map& map() const { return map_; }

 private:
  Map map_;
};

class DecibelStep final : public PointwiseStep<detail::DecibelScale> {
 public:
  using PointwiseStep::PointwiseStep;
  DecibelStep(const Decibels& parameters, const Incoming& incoming)
      : PointwiseStep(detail::decibel_scale(parameters, incoming.meaning.quantity,
                                            incoming.meaning.is_density)) {}

  [[nodiscard]] const detail::DecibelScale* decibels() const override { return &map(); }

  [[nodiscard]] Traits traits() const override {
    return {.pointwise = true,
            .monotonic = !map().is_signed,
            .needs_extremes = map().from_maximum || std::isfinite(map().range)};
  }

  [[nodiscard]] Shape shape(const Shape& in) const override { return detail::real_plane(in, "db"); }

  [[nodiscard]] Meaning meaning(const Meaning& in) const override {
    return {.quantity = Quantity::decibels, .is_density = in.is_density};
  }
};

detail::DecibelScale log_scale(const Log& parameters, const Incoming& incoming) {
  const Quantity quantity = incoming.meaning.quantity;
  if (detail::is_logarithmic(quantity))
    refuse_parameter(
        "log: the plane is logarithmic already; give only one of `Decibels` and `Log`");
  if (quantity == Quantity::other && incoming.rows && !parameters.floor) {
    refuse_parameter(
        "log: the plane is not of powers or magnitudes, and may have negative values; "
        "`Log.floor` says what they count as, and `Decibels` drops their sign");
  }
  const double floor = parameters.floor.value_or(FLT_MIN);
  return {.floor = static_cast<float>(floor),
          .floor_level = static_cast<float>(std::log(floor)),
          .added = static_cast<float>(parameters.add)};
}

class LogStep final : public PointwiseStep<detail::DecibelScale> {
 public:
  LogStep(const Log& parameters, const Incoming& incoming)
      : PointwiseStep(log_scale(parameters, incoming)),
        hides_underflow_(parameters.floor || map().added >= FLT_MIN) {}

  /// Else a plane that underflows is refused, as it would be without this step.
  [[nodiscard]] const detail::DecibelScale* decibels() const override {
    return hides_underflow_ ? &map() : nullptr;
  }

  [[nodiscard]] Traits traits() const override { return {.pointwise = true, .monotonic = true}; }
  [[nodiscard]] Shape shape(const Shape& in) const override {
    return detail::real_plane(in, "log");
  }

  [[nodiscard]] Meaning meaning(const Meaning& in) const override {
    return {in.quantity == Quantity::power ? Quantity::log_power : Quantity::log_magnitude};
  }

 private:
  bool hides_underflow_;
};

class RescaleStep final : public PointwiseStep<detail::LinearMap> {
 public:
  explicit RescaleStep(const Rescale& parameters)
      : PointwiseStep(detail::LinearMap{static_cast<float>(parameters.factor),
                                        static_cast<float>(parameters.offset)}) {}

  [[nodiscard]] Traits traits() const override {
    return {.pointwise = true, .monotonic = map().factor >= 0};
  }
  [[nodiscard]] Meaning meaning(const Meaning& /*in*/) const override { return {}; }
};

class RangeStep final : public PointwiseStep<detail::Clip> {
 public:
  explicit RangeStep(const Range& parameters)
      : PointwiseStep(detail::Clip{
            {static_cast<float>(parameters.min), static_cast<float>(parameters.max)}}) {
    if (map().span.least < map().span.greatest) return;
    refuse_parameter(
        fmt::format("range is {}:{}; MIN must be below MAX", parameters.min, parameters.max));
  }

  [[nodiscard]] Traits traits() const override { return {.pointwise = true, .monotonic = true}; }
  [[nodiscard]] Meaning meaning(const Meaning& in) const override {
    return {in.quantity, map().span, in.is_density};
  }
};

}  // namespace

detail::DecibelScale detail::decibel_scale(const Decibels& parameters, Quantity quantity,
                                           bool is_density) {
  if (quantity == Quantity::decibels) refuse_parameter("db: the plane is in decibels already");
  if (is_logarithmic(quantity)) refuse_parameter("db: the plane is logarithmic already");
  const double per_decade = quantity == Quantity::power ? 10 : 20;
  using Floor = DecibelScale::Floor;
  const bool is_relative = parameters.range || is_density;
  const Floor unset = is_relative ? Floor::relative : Floor::assumed;
  const double floor = parameters.floor.value_or(is_relative ? FLT_MIN : usual_floor(quantity));
  const double range = parameters.range.value_or(INFINITY);
  const auto level = [&](double value) {
    return static_cast<float>(per_decade * std::log10(std::max(value, floor)));
  };
  return {.factor = static_cast<float>(per_decade / std::log(10.0)),
          .floor = static_cast<float>(floor),
          .floor_level = is_density && !parameters.floor ? level_of_no_density : level(floor),
          .floor_kind = parameters.floor ? Floor::given : unset,
          .is_signed = quantity == Quantity::other,
          .from_maximum = !parameters.reference,
          .reference_level = level(parameters.reference.value_or(1)),
          .range = static_cast<float>(range == automatic_number ? usual_range : range)};
}

std::shared_ptr<const PlaneStep> detail::decibel_step(const DecibelScale& scale) {
  return std::make_shared<const DecibelStep>(scale);
}

Declaration Decibels::declaration() {
  return declare<Decibels, DecibelStep>(
      "db", "Give decibels: 10 log10 of a power, and 20 log10 of any other plane's magnitude",
      {{"reference",
        &Decibels::reference,
        "The value that gives 0 dB, or max for each plane's own",
        {.least = 1e-37,
         .most = 1e38,
         .unset = "max",
         .placeholder = "X|max",
         .flag = "db-reference"}},
       {"floor",
        &Decibels::floor,
        "Smaller values count as X; librosa has 1e-10 for a power, else 1e-5 [the peak less the "
        "range]",
        {.least = 1e-37, .most = 1e38, .unset = "auto", .flag = "db-floor"}},
       {"range",
        &Decibels::range,
        "Go at most X dB below the plane's maximum [80, and none for a density]",
        {.least = 0,
         .most = 1e4,
         .placeholder = "X|none",
         .flag = "db-range",
         .automatic = AutomaticValues{.usual = detail::usual_range}}}});
}

Declaration Log::declaration() {
  return declare<Log, LogStep>(
      "log", "Give the natural logarithm: log(max(value + add, floor))",
      {{"add", &Log::add, "What is added first", {.least = 0, .most = 1e30, .flag = "log-add"}},
       {"floor",
        &Log::floor,
        "Smaller sums count as X [1.2e-38]",
        {.least = 1e-37, .most = 1e38, .unset = "auto", .flag = "log-floor"}}});
}

Declaration Rescale::declaration() {
  return declare<Rescale, RescaleStep>(
      "rescale", "Multiply each value by FACTOR, and add OFFSET",
      {{"factor",
        &Rescale::factor,
        "What each value is multiplied by",
        {.least = -1e30, .most = 1e30, .required = true, .placeholder = "FACTOR"}},
       {"offset",
        &Rescale::offset,
        "What is then added",
        {.least = -1e30, .most = 1e30, .required = true, .placeholder = "OFFSET"}}});
}

Declaration Range::declaration() {
  return declare<Range, RangeStep>(
      "range", "Clip to this range, which uint8 and a colour map then span",
      {{"min",
        &Range::min,
        "The least value",
        {.least = -1e38, .most = 1e38, .required = true, .placeholder = "MIN"}},
       {"max",
        &Range::max,
        "The greatest value",
        {.least = -1e38, .most = 1e38, .required = true, .placeholder = "MAX"}}});
}

}  // namespace planeflow
