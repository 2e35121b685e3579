#include "plan/typed_chain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <utility>

#include "chain/averager.hpp"
#include "common/refuse.hpp"
#include "steps/row_sums.hpp"

namespace planeflow::detail {
namespace {

/// In operations, for each value that a step reads or writes and each sample that is rounded.
constexpr double cost_of_a_value = 4;
/// A plane of small samples is made 2 to this power times as large.
constexpr int plane_gain_exponent = 120;
/// Below this, float16 has less than its 11 bits.
constexpr float smallest_normal_float16 = 0x1p-14F;
/// In decibels. No transform has digits further below its peak.
constexpr float widest_useful_range = 150;

}  // namespace

void require_inside(const Interval& part, std::size_t size, const char* what) {
  if (part.first <= size && part.count <= size - part.first) return;
  refuse_parameter(fmt::format("a link of the chain asks for {} {} from {} on, and there are {}",
                               part.count, what, part.first, size));
}

bool TileFootprint::fits(const TileFootprint& room) const {
  return samples <= room.samples && buffers[0] <= room.buffers[0] && buffers[1] <= room.buffers[1];
}

void TileFootprint::add(const TileFootprint& other, std::size_t times) {
  samples += other.samples * times;
  for (const std::size_t i : {0U, 1U}) buffers[i] += other.buffers[i] * times;
}

void TileFootprint::raise_to(const TileFootprint& other) {
  samples = std::max(samples, other.samples);
  for (const std::size_t i : {0U, 1U}) buffers[i] = std::max(buffers[i], other.buffers[i]);
}

TypedChain::TypedChain(const Chain& chain, DType signals, DType planes, bool gathers)
    : owner_(chain),
      built_(&BuiltChain::of(owner_)),
      signals_(signals),
      planes_(planes),
      gathers_(gathers),
      moves_{0},
      symmetry_(built_->transform->symmetry()) {
  if (built_->standardize) {
    rounding_ = {Centering::mean, true, built_->center_first};
  } else if (symmetry_.ignores_offset && number_type(signals) == dtype_of<double>) {
    rounding_.centering = Centering::large_mean;
  }
  const Averager* averager = built_->transform->averager();
  if (averager != nullptr && number_type(signals) == dtype_of<double>) {
    if (std::shared_ptr<const Transform> finer = averager->with_remainders()) {
      const auto built = std::make_shared<BuiltChain>(*built_);
      built->transform = std::move(finer);
      changed_ = built;
      built_ = built.get();
      rounding_.keeps_remainders = true;
    }
  }
  with_sample_type(signals, [](auto /*type*/) {});
  if (planes != dtype_of<float> && planes != dtype_of<Float16> &&
      planes != dtype_of<std::uint8_t>) {
    refuse_parameter("the planes are of " + planes.name() +
                     "; allowed: float32, float16 or uint8, or complex64 for complex values");
  }
  needs_padding_ = built_->has_step_that(&PlaneStep::Traits::needs_padding);
  bool known = false;
  for (std::size_t level = 0; level <= last(); ++level) {
    if (needs_extremes(level) && !std::exchange(known, true)) measured_.push_back(level);
    if (level == last()) break;
    const PlaneStep& step = *built_->steps[level];
    decibels_.push_back(step.built_in() != nullptr ? step.built_in()->decibels() : nullptr);
    const PlaneStep::Traits traits = step.traits();
    moves_.push_back(moves_.back() + (traits.pointwise || traits.monotonic ? 0 : 1));
    known = known && traits.monotonic && step.runs_on(Backend::host);
  }
  for (const auto& step : built_->steps) {
    if (step->built_in() == nullptr || !step->built_in()->join(fusion_)) break;
  }
}

std::optional<TypedChain> TypedChain::amplified() const {
  const DecibelScale* scale = decibels(0);
  if (scale == nullptr || scale->floor_kind != DecibelScale::Floor::relative ||
      symmetry_.degree == 0 || built_->standardize) {
    return std::nullopt;
  }
  DecibelScale lowered = *scale;
  lowered.reference_level += lowered.factor * plane_gain_exponent * std::numbers::ln2_v<float>;
  const auto built = std::make_shared<BuiltChain>(*built_);
  built->steps[0] = decibel_step(lowered);
  TypedChain chain = *this;
  chain.changed_ = built;
  chain.built_ = built.get();
  chain.fusion_.map.decibels = lowered;
  chain.rounding_.gain = std::exp2(plane_gain_exponent / static_cast<double>(symmetry_.degree));
  return chain;
}

double TypedChain::gain_at(std::size_t level) const {
  return level == 0 && rounding_.gain != 1 ? std::exp2(plane_gain_exponent) : 1;
}

PeakRule TypedChain::peak_rule(std::size_t level, SampleSize size) const {
  PeakRule rule;
  const DecibelScale* scale = decibels(level);
  const bool squares = symmetry_.degree > 1;
  const bool is_suspect = size == SampleSize::small || (size == SampleSize::unknown && squares);
  if (scale != nullptr && scale->floor_kind == DecibelScale::Floor::relative) {
    const bool has_range = std::isfinite(scale->range);
    const float range =
        has_range ? std::min(scale->range, widest_useful_range) : static_cast<float>(usual_range);
    // A density of PCM cannot come near that, and looking at a plane's first tile stalls its lane.
    if (has_range || signals_ != dtype_of<std::int16_t>)
      rule.least = FLT_MIN * std::exp(range / scale->factor);
  } else if (scale == nullptr && level == 0 && is_suspect && !built_->standardize) {
    rule.least = FLT_MIN;
  }
  rule.refuses_zero = level == 0 && squares && size == SampleSize::small;
  if (level == last() && planes_ == dtype_of<Float16>) {
    rule.least = smallest_normal_float16;
    rule.for_float16 = true;
  }
  return rule;
}

bool TypedChain::needs_extremes(std::size_t level) const {
  if (level < last()) return built_->steps[level]->traits().needs_extremes;
  return planes_ == dtype_of<std::uint8_t> && !built_->meaning.span;
}

TileTask TypedChain::trace(Purpose purpose, std::size_t length, const std::vector<Shape>& shapes,
                           std::size_t level, const Tile& tile) const {
  TileTask task{purpose, length, {}, std::vector<Tile>(level + 1, tile)};
  for (; level > 0; --level) {
    Tile& in = task.tiles[level - 1];
    in = built_->steps[level - 1]->needs(shapes[level - 1], task.tiles[level]);
    require_inside(in.rows, shapes[level - 1].rows, "rows");
    require_inside(in.columns, shapes[level - 1].columns, "columns");
  }
  task.samples = built_->transform->samples(length, task.tiles[0]);
  require_inside(task.samples, length, "samples");
  if (needs_padding_) mark_padding(task, 0);
  return task;
}

TileTask TypedChain::whole(std::size_t length) const {
  TileTask task{Purpose::output, length, {0, length}, {}, true};
  for (const Shape& shape : built_->shapes(length)) task.tiles.push_back(Tile::whole(shape));
  if (needs_padding_) mark_padding(task, 0);
  return task;
}

void TypedChain::mark_padding(TileTask& task, std::size_t samples) const {
  const std::vector<std::size_t> own = built_->own_columns(task.length, samples);
  for (std::size_t level = 0; level < task.tiles.size(); ++level)
    task.tiles[level].padding = task.tiles[level].plane.columns - own[level];
}

const FusingTransform* TypedChain::fusing(std::size_t length) const {
  const FusingTransform* transform = built_->transform->fusing();
  return transform != nullptr && transform->fuses(length) ? transform : nullptr;
}

void TypedChain::sum_rows(TileTask& whole) const {
  const std::size_t columns = whole.tiles[0].plane.columns;
  if (!RowSums::suit(columns, fusion_.resized_columns)) return;
  const FusingTransform* transform = fusing(whole.length);
  if (transform == nullptr || !transform->sums_rows(whole.length)) return;
  whole.summed = true;
  for (std::size_t level = 0; level <= fusion_.steps; ++level) {
    whole.tiles[level].columns.count = RowSums(columns, fusion_.resized_columns).floats();
  }
}

std::size_t TypedChain::place(Purpose purpose, std::size_t level) const {
  const bool direct = purpose == Purpose::output && planes_ == dtype_of<float>;
  return direct && moves_[level] == moves_.back() ? in_output : moves_[level] % 2;
}

TileFootprint TypedChain::footprint(const TileTask& task) const {
  TileFootprint footprint;
  if (rounds() && task.purpose != Purpose::moments) footprint.samples = floats(task);
  for (std::size_t level = 0; level < task.tiles.size(); ++level) {
    const std::size_t buffer = place(task.purpose, level);
    if (buffer == in_output) continue;
    footprint.buffers[buffer] = std::max(footprint.buffers[buffer], task.tiles[level].size());
  }
  return footprint;
}

double TypedChain::bytes(const TileTask& task) const {
  const auto product = [](std::size_t count, std::size_t size) {
    return static_cast<double>(count) * static_cast<double>(size);
  };
  const std::size_t written = task.purpose == Purpose::output ? task.tiles.back().size() : 0;
  return product(task.samples.count, signals_.bytes) +
         product(footprint(task).total(), sizeof(float)) + product(written, planes_.bytes);
}

double TypedChain::cost(const TileTask& task) const {
  double values = static_cast<double>(task.samples.count);
  if (task.tiles.empty()) return cost_of_a_value * values;
  for (const Tile& tile : task.tiles) values += static_cast<double>(tile.size());
  const Tile made = task.summed ? Tile::whole(task.tiles[0].plane) : task.tiles[0];
  if (task.is_made_from_parts()) return cost_of_a_value * values;
  return transform(task).cost(task.length, made) + cost_of_a_value * values;
}

}  // namespace planeflow::detail
