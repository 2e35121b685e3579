#include "chain/route.hpp"

#include <algorithm>
#include <utility>

#include "common/refuse.hpp"
#include "steps/row_sums.hpp"

namespace planeflow::detail {
namespace {

/// In operations, for each value that a step reads or writes and each sample that is rounded.
constexpr double cost_of_a_value = 4;

void require_inside(const Interval& part, std::size_t size, const char* what) {
  if (part.first <= size && part.count <= size - part.first) return;
  refuse_parameter(fmt::format("a link of the chain asks for {} {} from {} on, and there are {}",
                               part.count, what, part.first, size));
}

}  // namespace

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

Router::Router(const Chain& chain, DType signals, DType planes)
    : owner_(chain.for_samples(signals)),
      built_(&BuiltChain::of(owner_)),
      signals_(signals),
      planes_(planes),
      moves_{0} {
  with_sample_type(signals, [](auto /*type*/) {});
  if (planes != dtype_of<float> && planes != dtype_of<Float16> &&
      planes != dtype_of<std::uint8_t>) {
    refuse_parameter("the planes are of " + planes.name() + "; allowed: float32, float16 or uint8");
  }
  bool known = false;
  for (std::size_t level = 0; level <= last(); ++level) {
    if (needs_extremes(level) && !std::exchange(known, true)) measured_.push_back(level);
    if (level == last()) break;
    const PlaneStep& step = *built_->steps[level];
    const PlaneStep::Traits traits = step.traits();
    moves_.push_back(moves_.back() + (traits.pointwise || traits.monotonic ? 0 : 1));
    known = known && traits.monotonic && step.runs_on(Backend::host);
  }
  for (const auto& step : built_->steps) {
    const auto* fusible = dynamic_cast<const FusibleStep*>(step.get());
    if (fusible == nullptr || !fusible->join(fusion_)) break;
  }
}

bool Router::needs_extremes(std::size_t level) const {
  if (level < last()) return built_->steps[level]->traits().needs_extremes;
  return planes_ == dtype_of<std::uint8_t> && !built_->meaning.span;
}

TileRoute Router::trace(Purpose purpose, std::size_t length, const std::vector<Shape>& shapes,
                        std::size_t level, const Tile& tile) const {
  TileRoute route{purpose, length, {}, std::vector<Tile>(level + 1, tile)};
  for (; level > 0; --level) {
    Tile& in = route.tiles[level - 1];
    in = built_->steps[level - 1]->needs(shapes[level - 1], route.tiles[level]);
    require_inside(in.rows, shapes[level - 1].rows, "rows");
    require_inside(in.columns, shapes[level - 1].columns, "columns");
  }
  route.samples = built_->transform->samples(length, route.tiles[0]);
  require_inside(route.samples, length, "samples");
  return route;
}

TileRoute Router::whole(std::size_t length) const {
  TileRoute route{Purpose::output, length, {0, length}, {}, true};
  for (const Shape& shape : built_->shapes(length)) route.tiles.push_back(Tile::whole(shape));
  return route;
}

const FusingTransform* Router::fusing(std::size_t length) const {
  const auto* transform = dynamic_cast<const FusingTransform*>(built_->transform.get());
  return transform != nullptr && transform->fuses(length) ? transform : nullptr;
}

void Router::sum_rows(TileRoute& whole) const {
  const std::size_t columns = whole.tiles[0].plane.columns;
  if (!RowSums::suit(columns, fusion_.resized_columns)) return;
  const FusingTransform* transform = fusing(whole.length);
  if (transform == nullptr || !transform->sums_rows()) return;
  whole.summed = true;
  for (std::size_t level = 0; level <= fusion_.steps; ++level) {
    whole.tiles[level].columns.count = RowSums(columns, fusion_.resized_columns).floats();
  }
}

std::size_t Router::place(Purpose purpose, std::size_t level) const {
  const bool direct = purpose == Purpose::output && planes_ == dtype_of<float>;
  return direct && moves_[level] == moves_.back() ? in_output : moves_[level] % 2;
}

TileFootprint Router::footprint(const TileRoute& route) const {
  TileFootprint footprint;
  if (rounds() && route.purpose != Purpose::moments) footprint.samples = floats(route);
  for (std::size_t level = 0; level < route.tiles.size(); ++level) {
    const std::size_t buffer = place(route.purpose, level);
    if (buffer == in_output) continue;
    footprint.buffers[buffer] = std::max(footprint.buffers[buffer], route.tiles[level].size());
  }
  return footprint;
}

double Router::bytes(const TileRoute& route) const {
  const auto product = [](std::size_t count, std::size_t size) {
    return static_cast<double>(count) * static_cast<double>(size);
  };
  const std::size_t written = route.purpose == Purpose::output ? route.tiles.back().size() : 0;
  return product(route.samples.count, signals_.bytes) +
         product(footprint(route).total(), sizeof(float)) + product(written, planes_.bytes);
}

double Router::cost(const TileRoute& route) const {
  double values = static_cast<double>(route.samples.count);
  if (route.tiles.empty()) return cost_of_a_value * values;
  for (const Tile& tile : route.tiles) values += static_cast<double>(tile.size());
  const Tile made = route.summed ? Tile::whole(route.tiles[0].plane) : route.tiles[0];
  return built_->transform->cost(route.length, made) + cost_of_a_value * values;
}

}  // namespace planeflow::detail
