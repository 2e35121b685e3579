#include <planeflow/chain.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "chain/building.hpp"
#include "common/refuse.hpp"

namespace planeflow {
namespace {

using detail::BuiltChain;
using detail::refuse_parameter;
using LinkKind = Declaration::Kind;

std::size_t length_at_transform(const BuiltChain& built, std::size_t length) {
  const SignalCut::Parts parts = built.parts_after(built.signal_links.size(), length);
  if (parts.count == 0)
    refuse_parameter(fmt::format("a signal of {} samples gives no plane", length));
  return parts.length + 2 * built.context;
}

void shift(Axis& axis, double offset) {
  axis.first += offset;
  for (double& position : axis.positions) position += offset;
}

}  // namespace

Chain::Chain() : Chain(std::vector<Link>()) {}

Chain::Chain(std::vector<Link> links, std::optional<double> sample_rate, bool is_complex) {
  detail::check_rate(sample_rate, std::nullopt);
  if (sample_rate && !links.empty()) {
    detail::check_rate(links.front().sample_rate_, sample_rate);
    links.front().sample_rate_ = sample_rate;
  }
  BuiltChain built = detail::build_chain(std::move(links), is_complex);
  if (sample_rate) built.sample_rate = sample_rate;
  built_ = std::make_shared<const BuiltChain>(std::move(built));
}

const std::vector<Link>& Chain::links() const { return built_->links; }

const std::string& Chain::name() const {
  for (const Link& link : links()) {
    if (link.declaration().kind == LinkKind::transform) return link.name();
  }
  if (!links().empty() && links().back().declaration().kind == LinkKind::plane_step)
    refuse_parameter("the chain has no transform");
  static const std::string without_transform = "filter";
  return without_transform;
}

bool Chain::has_transform() const {
  return std::ranges::any_of(
      links(), [](const Link& link) { return link.declaration().kind == LinkKind::transform; });
}

bool Chain::has(Declaration::Effect effect) const {
  return std::ranges::any_of(links(),
                             [=](const Link& link) { return link.declaration().effect == effect; });
}

std::optional<double> Chain::sample_rate() const { return built_->sample_rate; }
bool Chain::needs_sample_rate() const { return built_->missing_rate.has_value(); }
Chain Chain::with_sample_rate(double hz) const { return Chain(links(), hz, is_complex()); }

bool Chain::takes_pcm() const { return std::ranges::any_of(links(), &Link::takes_pcm_); }

Chain Chain::with_pcm(bool takes_pcm) const {
  std::vector<Link> marked = links();
  for (Link& link : marked) link.takes_pcm_ = takes_pcm;
  return Chain(std::move(marked), sample_rate(), is_complex());
}

bool Chain::is_complex() const { return built_->is_complex; }

Chain Chain::for_samples(DType dtype) const {
  const bool wanted = dtype.kind == DType::Kind::complex;
  return wanted == is_complex() ? *this : Chain(links(), sample_rate(), wanted);
}

std::size_t Chain::count(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  return built.signal_links.empty() ? 1
                                    : built.parts_after(built.signal_links.size(), length).count;
}

Shape Chain::shape(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  return built.shapes(length_at_transform(built, length)).back();
}

Axes Chain::axes(std::size_t length, double center_frequency) const {
  const BuiltChain& built = BuiltChain::of(*this);
  Axes axes = built.axes(length_at_transform(built, length));
  for (Axis* axis : {&axes.rows, &axes.columns}) {
    if (axis->name == "time") shift(*axis, built.time_offset);
    if (axis->name == "frequency" && axis->unit == "Hz") shift(*axis, center_frequency);
  }
  return axes;
}

WindowInput Chain::window_input(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  if (built.windows.empty()) refuse_parameter("the chain has no window");
  const detail::SignalLink& link = built.signal_links[built.windows[0]];
  return {built.parts_after(built.windows[0], length).length, link.sample_rate,
          link.cut()->window().value_or(WindowSettings())};
}

std::vector<std::string> Chain::warnings(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  std::vector<std::string> all;
  const SignalCut::Parts parts = built.parts_after(built.signal_links.size(), length, &all);
  if (parts.count == 0) return all;
  std::ranges::move(built.transform->warnings(parts.length + 2 * built.context),
                    std::back_inserter(all));
  return all;
}

Meaning Chain::meaning() const { return BuiltChain::of(*this).meaning; }
bool Chain::rows_rise() const { return BuiltChain::of(*this).transform->rows_rise(); }

bool Chain::runs_on(Backend backend) const {
  if (backend == Backend::automatic) return runs_on(Backend::host) || runs_on(Backend::cuda);
  const BuiltChain& built = BuiltChain::of(*this);
  const auto runs = [&](const detail::SignalLink& link) {
    return link.step() == nullptr || link.step()->runs_on(backend);
  };
  return (backend == Backend::host || PLANEFLOW_HAS_CUDA) && built.transform->runs_on(backend) &&
         std::ranges::all_of(built.signal_links, runs) &&
         std::ranges::all_of(built.steps, [&](const auto& step) { return step->runs_on(backend); });
}

Chain operator|(const Chain& first, const Chain& second) {
  std::vector<Link> links = first.links();
  links.insert(links.end(), second.links().begin(), second.links().end());
  return Chain(std::move(links), first.sample_rate(), first.is_complex() || second.is_complex());
}

}  // namespace planeflow
