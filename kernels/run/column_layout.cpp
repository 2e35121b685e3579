#include <planeflow/detail/column_layout.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/steps.hpp>

#include "chain/averager.hpp"
#include "chain/built_chain.hpp"
#include "common/refuse.hpp"
#include "plan/faults.hpp"
#include "run/values_simd.hpp"

namespace planeflow::detail {
namespace {

/// No term reaches either end of such a signal from its middle.
constexpr std::size_t probed_length = std::size_t{1} << 36U;

bool is_averaging(const Link& link) { return link.name() == Average::declaration().name; }

/// The first `count` links.
Chain first_links(const Chain& chain, std::size_t count) {
  std::vector<Link> links = chain.links();
  links.erase(links.begin() + static_cast<std::ptrdiff_t>(count), links.end());
  return Chain(std::move(links), chain.sample_rate(), chain.is_complex());
}

/// From `Average`, or from a transform that averages by itself. Null without either.
const Duration* averaged_time(const Chain& chain) {
  for (const Link& link : chain.links()) {
    const auto value = link.values().find(is_averaging(link) ? "span" : "average");
    if (value != link.values().end()) return std::get_if<Duration>(&value->second);
  }
  return nullptr;
}

[[noreturn]] void refuse_whole_signals(const Chain& chain) {
  refuse_parameter(chain.name() +
                   " needs a whole signal, so it takes no timeline, as welch, spectrogram, cwt and "
                   "scalogram do");
}

void require_only_filters(const BuiltChain& built) {
  if (built.standardize)
    refuse_parameter("`Standardize` needs a whole signal, and a timeline is made in parts");
  for (std::size_t i = 0; i < built.signal_links.size(); ++i) {
    const SignalStep* step = built.signal_links[i].step();
    if (step != nullptr && (step->traits().sample_rate ||
                            length_after(*step, probed_length, built.is_complex) == probed_length))
      continue;
    const bool is_window =
        built.links[i].declaration().effect == Declaration::Effect::makes_windows;
    refuse_parameter(fmt::format("a timeline gives one long plane, so it cannot be cut by {}",
                                 is_window ? "`Window`" : "`FixLength`"));
  }
}

}  // namespace

ColumnLayout::ColumnLayout(const Chain& chain, DType number) : number_(number) {
  const BuiltChain& built = BuiltChain::of(chain);
  require_only_filters(built);
  rate = built.prepared_rate.value_or(1);
  const std::size_t filters = built.signal_links.size();
  const Chain bare = first_links(chain, filters + (chain.has_transform() ? 1 : 0));
  const bool has_grid = BuiltChain::of(bare).time_grid.has_value();
  const Duration* average = averaged_time(chain);
  if (!has_grid && built.transform->averager() == nullptr) refuse_whole_signals(chain);
  if (!has_grid && average == nullptr)
    refuse_parameter("on a timeline, welch needs the time of a column, such as `average=1min`");
  find_terms(bare);

  span = static_cast<long double>(hop);
  if (average != nullptr) {
    span = static_cast<long double>(average->amount) * (average->in_seconds ? rate : 1);
    const long double whole = std::round(span);
    if (std::abs(span - whole) < 1e-12L * whole) span = whole;
    const auto samples = static_cast<std::size_t>(whole);
    terms = has_grid ? divide_up(samples, hop) : built.transform->averager()->terms(2 * samples, 0);
    joins_columns = span == whole && (!has_grid || samples % hop == 0);
  }
  require_lone_columns(chain);

  const std::size_t length = window_length(1, terms);
  const std::vector<Shape> shapes = built.shapes(length);
  mean_shape = shapes.front();
  shape = shapes.back();
  axes = built.axes(length);
  axes.columns = {"time", "s", average != nullptr ? 0 : axes.columns.first,
                  static_cast<double>(span / rate)};

  std::vector<Link> links = chain.links();
  const std::size_t context = has_grid && before + after > 1 ? std::max(before, after) : 0;
  links.emplace(links.begin() + static_cast<std::ptrdiff_t>(filters),
                Window{.length = length, .pad_last = true, .context = context});
  windows = Chain(std::move(links), chain.sample_rate(), chain.is_complex());
  windows_of_means = first_links(windows, windows.links().size() - built.steps.size());
}

void ColumnLayout::find_terms(const Chain& bare) {
  const BuiltChain& built = BuiltChain::of(bare);
  const Transform& transform = *built.transform;
  if (!transform.rows_as_parameters(probed_length).empty()) {
    refuse_parameter("the default rows of " + bare.name() +
                     " follow from a signal's length, so a timeline needs `frequencies`");
  }
  const Shape plane = transform.shape(probed_length);
  if (!built.time_grid) {
    const auto samples_of = [&](std::size_t term) {
      const Tile column{plane, {0, plane.rows}, {0, 1}};
      return transform.averager()->part({term, 1})->samples(probed_length, column);
    };
    shortest_ = after = samples_of(0).count;
    hop = samples_of(1).first;
    return;
  }
  hop = built.time_grid->hop;
  const std::size_t middle = plane.columns / 2;
  const Interval read = transform.samples(probed_length, {plane, {0, plane.rows}, {middle, 1}});
  if (read.count == probed_length) refuse_whole_signals(bare);
  before = middle * hop - std::min(read.first, middle * hop);
  after = std::max(read.end(), middle * hop + 1) - middle * hop;
  // A column more takes a hop more, so the shortest signal with all these columns tells.
  std::size_t least = probed_length - hop + 1;
  for (std::size_t most = probed_length; least < most;) {
    const std::size_t length = least + (most - least) / 2;
    if (transform.shape(length).columns < plane.columns) {
      least = length + 1;
    } else {
      most = length;
    }
  }
  shortest_ = std::max<std::size_t>(least - (plane.columns - 1) * hop, 1);
  if (transform.shape(shortest_).columns != 1)
    refuse_parameter("on a timeline, centred frames need a `hop` of 2 samples or more");
}

void ColumnLayout::require_lone_columns(const Chain& chain) const {
  const BuiltChain& built = BuiltChain::of(chain);
  const std::vector<Shape> shapes = built.shapes(window_length(64, terms));
  const std::vector<Shape> longer = built.shapes(window_length(128, terms));
  for (std::size_t level = 0; level < built.steps.size(); ++level) {
    const PlaneStep& step = *built.steps[level];
    const Shape& out = shapes[level + 1];
    const Interval column{out.columns / 2, 1};
    const PlaneStep::Traits traits = step.traits();
    if (!traits.needs_extremes && !traits.needs_padding && !traits.needs_whole_rows &&
        out.columns == shapes[level].columns &&
        longer[level + 1].columns == longer[level].columns &&
        step.needs(shapes[level], {out, {0, out.rows}, column}).columns == column) {
      continue;
    }
    const std::string& name = built.links[built.links.size() - built.steps.size() + level].name();
    const char* advice = name == Decibels::declaration().name
                             ? "; `Decibels.range=none` and a number for `Decibels.reference` need "
                               "no peak"
                         : name == Colormap::declaration().name ? "; give it a `Range`"
                                                                : "";
    refuse_parameter(fmt::format(
        "the step {} needs more of the plane than one column, and a timeline is made in parts{}",
        name, advice));
  }
  if (number_ == dtype_of<std::uint8_t> && !built.meaning.span)
    refuse_parameter("a timeline is made in parts, so uint8 needs a `Range` for all of them");
}

std::size_t ColumnLayout::window_length(std::size_t columns, std::size_t last_terms) const {
  return (columns - 1) * static_cast<std::size_t>(std::round(span)) + (last_terms - 1) * hop +
         shortest_;
}

void ColumnLayout::finish(std::span<const float> mean, std::span<std::byte> column) const {
  const BuiltChain& built = BuiltChain::of(windows);
  std::vector<float> values(mean.begin(), mean.end());
  std::vector<float> next;
  Shape in = mean_shape;
  for (const auto& step : built.steps) {
    const Tile out = Tile::whole(step->shape(in));
    // With one column, the rows that a step needs lie together.
    const Tile needed = step->needs(in, out);
    next.resize(out.size());
    step->on_host({{needed, &values[needed.rows.first * in.channels]}, {out, next.data()}});
    values.swap(next);
    in = out.plane;
  }
  const Span<const float> all(values.data(), values.size());
  if (number_ == dtype_of<Float16>) {
    refuse_signal(0, PeakRule{.for_float16 = true}.fault(peak_of(all)));
    store_halves(all, reinterpret_cast<std::uint16_t*>(column.data()));
  } else if (number_ == dtype_of<std::uint8_t>) {
    store_bytes(all, ByteScale(built.meaning.span.value_or(Extremes())),
                reinterpret_cast<std::uint8_t*>(column.data()));
  } else {
    std::memcpy(column.data(), values.data(), column.size());
  }
}

}  // namespace planeflow::detail
