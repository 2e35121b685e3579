#include <planeflow/plan.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "common/refuse.hpp"
#include "plan/plane_index.hpp"

namespace planeflow {
namespace {

/// How many of so many columns lie before this sample.
std::size_t columns_before(std::size_t sample, const Axis& axis, std::size_t columns,
                           std::optional<double> sample_rate) {
  if (axis.name != "time") return columns;
  // A position in seconds has been rounded.
  const double end =
      (static_cast<double>(sample) - 1e-3) / (axis.unit == "s" ? sample_rate.value_or(1) : 1);
  const auto all = std::views::iota(std::size_t{0}, columns);
  return static_cast<std::size_t>(
      std::ranges::partition_point(all, [&](std::size_t column) { return axis.at(column) < end; }) -
      all.begin());
}

}  // namespace

Plan::Plan(const Chain& chain, const Lengths& signals, const PlanOptions& options)
    : index_(std::make_shared<const detail::PlaneIndex>(chain, signals, options)),
      lengths_(index_->lengths()) {}

Plan::Origin Plan::origin(std::size_t plane) const {
  detail::require_plane(plane, count());
  return index_->origin(in_index(plane), crop_start(plane));
}

Shape Plan::shape(std::size_t plane) const {
  detail::require_plane(plane, count());
  return index_->shape(lengths_[plane]);
}

std::vector<std::size_t> Plan::unpadded_columns() const {
  const detail::BuiltChain& built = detail::BuiltChain::of(plane_chain());
  const bool steps_heed_padding = built.has_step_that(&PlaneStep::Traits::needs_padding);
  std::unordered_map<std::size_t, Axis> axes;
  std::vector<detail::View> views;
  std::vector<std::size_t> all(count());
  for (std::size_t plane = 0; plane < count(); ++plane) {
    const std::size_t length = lengths_[plane];
    all[plane] = index_->shape(length).columns;
    const std::optional<std::size_t> own = index_->samples_before_padding(in_index(plane), views);
    // Such a step gives zeros in the columns that a signal of the own length would not have.
    if (steps_heed_padding)
      all[plane] = built.own_columns(length, own ? views.back().length - *own : 0).back();
    if (!own || steps_heed_padding) continue;
    const auto [axis, is_new] = axes.try_emplace(length);
    if (is_new) axis->second = built.axes(length).columns;
    all[plane] = columns_before(*own, axis->second, all[plane], plane_chain().sample_rate());
  }
  return all;
}

std::size_t Plan::cropped_off(std::size_t plane) const {
  detail::require_plane(plane, count());
  const detail::PlaneSource source = index_->source(in_index(plane));
  return signals()[source.signal] - source.layout->segments[0].length;
}

const Lengths& Plan::signals() const { return index_->signals(); }
const Chain& Plan::plane_chain() const { return index_->plane_chain(); }
std::vector<Warning> Plan::warnings() const { return index_->warnings(); }

Plan Plan::only(std::vector<std::size_t> planes, std::vector<std::size_t> crop_starts) const {
  if (crop_starts.empty() && std::ranges::equal(planes, std::views::iota(std::size_t{0}, count())))
    return *this;
  Plan part = *this;
  part.lengths_ = detail::chosen_lengths(lengths_, planes);
  if (crop_starts.empty() && crop_starts_) {
    for (const std::size_t plane : planes) crop_starts.push_back(crop_start(plane));
  }
  if (!crop_starts.empty() && crop_starts.size() != planes.size()) {
    detail::refuse_parameter(
        fmt::format("there are {} planes, but {} starts", planes.size(), crop_starts.size()));
  }
  for (std::size_t i = 0; i < crop_starts.size(); ++i) {
    if (crop_starts[i] <= cropped_off(planes[i])) continue;
    detail::refuse_parameter(fmt::format("the crop of plane {} starts at {}; allowed: 0 to {}",
                                         planes[i], crop_starts[i], cropped_off(planes[i])));
  }
  for (std::size_t& plane : planes) plane = in_index(plane);
  using Numbers = const std::vector<std::size_t>;
  part.chosen_ = std::make_shared<Numbers>(std::move(planes));
  part.crop_starts_ =
      crop_starts.empty() ? nullptr : std::make_shared<Numbers>(std::move(crop_starts));
  return part;
}

}  // namespace planeflow
