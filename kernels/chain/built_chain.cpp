#include "chain/built_chain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

/// None for a signal that is too short for the transform.
std::size_t columns_of(const Transform& transform, std::size_t length) try {
  return length > 0 ? transform.shape(length).columns : 0;
} catch (const Error&) {
  return 0;
}

}  // namespace

const BuiltChain& BuiltChain::of(const Chain& chain) {
  const BuiltChain& built = *chain.built_;
  if (built.missing_rate) refuse_parameter(*built.missing_rate);
  if (!built.transform) refuse_parameter("the chain has no transform");
  return built;
}

Chain BuiltChain::after_signal_links(const Chain& chain) {
  if (of(chain).signal_links.empty()) return chain;
  const auto built = std::make_shared<BuiltChain>(of(chain));
  built->links.erase(built->links.begin(), built->links.begin() + std::ssize(built->signal_links));
  built->signal_links.clear();
  built->windows.clear();
  built->context = 0;
  built->resamples = false;
  built->sample_rate = built->prepared_rate;
  Chain rest = chain;
  rest.built_ = built;
  return rest;
}

std::size_t length_after(const SignalStep& step, std::size_t length, bool is_complex) {
  const Shape in{1, length, is_complex ? 2U : 1U};
  const Shape out = step.shape(in);
  if (out.rows != in.rows || out.channels != in.channels)
    refuse_parameter("a step on the signal may change only the number of its samples");
  require_samples(out.columns);
  return out.columns;
}

SignalCut::Parts BuiltChain::parts_after(std::size_t end, std::size_t length,
                                         std::vector<std::string>* warnings) const {
  require_samples(length);
  std::size_t count = 1;
  for (std::size_t i = 0; i < end && count > 0; ++i) {
    const SignalCut* cut = signal_links[i].cut();
    if (warnings != nullptr) {
      const auto of_link = [length](const auto& made) { return made->warnings(length); };
      std::ranges::move(std::visit(of_link, signal_links[i].made), std::back_inserter(*warnings));
    }
    if (cut == nullptr) {
      length = length_after(*signal_links[i].step(), length, is_complex);
      continue;
    }
    const SignalCut::Parts parts = cut->parts(length);
    count = checked_product(count, parts.count);
    length = parts.length;
  }
  return {.count = count, .length = length};
}

std::vector<Shape> BuiltChain::shapes(std::size_t length) const {
  require_samples(length);
  std::vector<Shape> all{transform->shape(length)};
  for (const auto& step : steps) all.push_back(step->shape(all.back()));
  if (std::ranges::any_of(all, [](const Shape& shape) { return shape.size() == 0; })) {
    refuse_parameter(fmt::format("a signal of {} samples gives an empty plane", length));
  }
  return all;
}

Axes BuiltChain::axes(std::size_t length) const {
  const std::vector<Shape> all = shapes(length);
  Axes own = transform->axes(length);
  for (std::size_t i = 0; i < steps.size(); ++i) own = steps[i]->axes(all[i], std::move(own));
  return own;
}

std::vector<std::size_t> BuiltChain::own_columns(std::size_t length, std::size_t padding) const {
  const std::vector<Shape> all = shapes(length);
  std::vector<std::size_t> own{all[0].columns};
  // Only columns that are moments or spans of the signal can lie beyond its end.
  if (padding > 0 && (time_grid || transform->averager() != nullptr))
    own[0] = columns_of(*transform, length - padding);
  for (std::size_t i = 0; i < steps.size(); ++i)
    own.push_back(std::min(steps[i]->own_columns(all[i], own[i]), all[i + 1].columns));
  return own;
}

bool BuiltChain::has_step_that(bool PlaneStep::Traits::* trait, std::size_t end) const {
  return std::ranges::any_of(steps | std::views::take(end),
                             [trait](const auto& step) { return step->traits().*trait; });
}

}  // namespace planeflow::detail
