#include <planeflow/chain.hpp>

#include <fmt/format.h>

#include <algorithm>

#include "chain/built_chain.hpp"
#include "common/refuse.hpp"

namespace planeflow {
namespace {

using detail::BuiltChain;
using detail::refuse_parameter;
using LinkKind = Declaration::Kind;

void check_order(const std::vector<Link>& links) {
  if (links.size() > detail::most_links) {
    refuse_parameter(fmt::format("a chain has at most {} links", detail::most_links));
  }
  for (std::size_t i = 1; i < links.size(); ++i) {
    const LinkKind before = links[i - 1].declaration().kind;
    const LinkKind kind = links[i].declaration().kind;
    if (kind > before || (kind == before && kind != LinkKind::transform)) continue;
    refuse_parameter(
        fmt::format("{} cannot follow {}: a chain is steps on the signal, one transform, and steps "
                    "on the plane",
                    links[i].name(), links[i - 1].name()));
  }
}

void check_rate(std::optional<double> stated, std::optional<double> actual) {
  if (stated && !(*stated >= 1e-12 && *stated <= 1e15)) {
    refuse_parameter(fmt::format("sample_rate is {}; allowed: 1e-12 to 1e15 Hz", *stated));
  }
  if (stated && actual && *stated != *actual) {
    refuse_parameter(fmt::format(
        "the chain is for a sample_rate of {} Hz, but the samples have {} Hz", *stated, *actual));
  }
}

void add_signal_step(BuiltChain& built, const Link& link, std::shared_ptr<const SignalStep> step) {
  if (built.standardize) {
    refuse_parameter(link.name() + " cannot follow standardize, the last step on the signal");
  }
  if (const auto* standardize = dynamic_cast<const detail::StandardizeInStage*>(step.get())) {
    built.standardize = true;
    built.center_first = standardize->center_first;
    return;
  }
  const std::optional<double> rate = step->new_sample_rate();
  built.changes_rate.push_back(rate && rate != built.prepared_rate);
  if (rate) {
    built.prepared_rate = rate;
    built.resamples = true;
  }
  built.signal_steps.push_back(std::move(step));
  if (link.name() != "resample" && link.name() != "length" && link.name() != "window") {
    built.first_linear_step = built.signal_steps.size();
  }
}

void add_transform(BuiltChain& built, const Link& link,
                   std::shared_ptr<const Transform> transform) {
  if (built.is_complex && !transform->takes_complex()) {
    refuse_parameter(link.name() +
                     " takes no complex samples, as spectrogram, wigner and ambiguity do; give it "
                     "their real part or their magnitude");
  }
  // The stage standardises the samples after they have been checked.
  if (built.standardize && transform->largest_sample() <= 1) {
    refuse_parameter(fmt::format("standardize gives samples beyond 1, where {}",
                                 transform->beyond_largest_sample()));
  }
  built.meaning = transform->meaning();
  built.transform = std::move(transform);
}

void add(BuiltChain& built, const Link& link) {
  check_rate(link.sample_rate(), built.prepared_rate);
  auto made = link.declaration().make(link.values(),
                                      {built.prepared_rate, built.meaning, built.is_complex});
  if (auto* before = std::get_if<std::shared_ptr<const SignalStep>>(&made)) {
    add_signal_step(built, link, std::move(*before));
  } else if (auto* transform = std::get_if<std::shared_ptr<const Transform>>(&made)) {
    add_transform(built, link, std::move(*transform));
  } else {
    built.steps.push_back(std::get<std::shared_ptr<const PlaneStep>>(made));
    built.meaning = built.steps.back()->meaning(built.meaning);
  }
}

/// The first rate that a link states is that of the input, unless a link before it resamples.
BuiltChain build(const std::vector<Link>& links, bool is_complex, bool take_stated_rate = true) {
  const auto stating =
      std::ranges::find_if(links, [](const Link& link) { return link.sample_rate().has_value(); });
  BuiltChain built{.links = links, .is_complex = is_complex};
  if (take_stated_rate && stating != links.end()) {
    check_rate(stating->sample_rate(), std::nullopt);
    built.sample_rate = built.prepared_rate = stating->sample_rate();
  }
  try {
    for (auto link = links.begin(); link != links.end(); ++link) {
      if (link == stating && built.resamples && take_stated_rate)
        return build(links, is_complex, false);
      add(built, *link);
    }
  } catch (const detail::MissingRate& error) {
    built.missing_rate = error.what();
  }
  return built;
}

std::size_t length_at_transform(const BuiltChain& built, std::size_t length) {
  const auto prepared = built.prepared_length(length);
  if (!prepared) refuse_parameter(fmt::format("a signal of {} samples gives no plane", length));
  return *prepared;
}

}  // namespace

Link::Link(Declaration declaration, const Values& values)
    : declaration_(std::make_shared<const Declaration>(std::move(declaration))) {
  for (const auto& [name, value] : values) {
    values_[name] = declaration_->parameter(name).checked(value);
  }
  for (const Parameter& parameter : declaration_->parameters) {
    if (values_.contains(parameter.name)) continue;
    if (parameter.rules.required) {
      refuse_parameter(fmt::format("{} needs {}", name(), parameter.name));
    }
    values_[parameter.name] = parameter.default_value;
  }
}

Link Link::with_values(const Values& changes) const {
  Link changed = *this;
  for (const auto& [name, value] : changes) {
    changed.values_[name] = declaration_->parameter(name).checked(value);
  }
  return changed;
}

const BuiltChain& BuiltChain::of(const Chain& chain) {
  const BuiltChain& built = *chain.built_;
  if (built.missing_rate) refuse_parameter(*built.missing_rate);
  if (!built.transform) refuse_parameter("the chain has no transform");
  return built;
}

std::optional<std::size_t> BuiltChain::prepared_length(std::size_t length) const {
  require_samples(length);
  for (const auto& step : signal_steps) {
    if (step->count(length) == 0) return std::nullopt;
    length = step->apply(unread_signal(length), 0).length;
  }
  return length;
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

Chain detail::with_one_set_of_rows(const Chain& chain, const Lengths& signals) {
  if (!signals.ragged() || std::ranges::count(chain.links(), "resize", &Link::name) == 0)
    return chain;
  std::vector<Link> links = chain.links();
  Link& transform = *std::ranges::find(links, chain.name(), &Link::name);
  const bool has_wavelets = transform.name() == "cwt" || transform.name() == "synchrosqueeze";
  if (!has_wavelets || transform.values().at("frequencies") != Value()) return chain;
  const Axes axes = BuiltChain::of(chain).transform->axes(signals.longest());
  transform = transform.with_values({{"frequencies", axes.rows.positions}});
  return Chain(std::move(links), chain.sample_rate(), chain.is_complex());
}

Chain::Chain() : built_(std::make_shared<const BuiltChain>()) {}

Chain::Chain(std::vector<Link> links, std::optional<double> sample_rate, bool is_complex) {
  check_order(links);
  check_rate(sample_rate, std::nullopt);
  if (sample_rate && !links.empty()) {
    check_rate(links.front().sample_rate_, sample_rate);
    links.front().sample_rate_ = sample_rate;
  }
  BuiltChain built = build(links, is_complex);
  if (sample_rate) built.sample_rate = sample_rate;
  built_ = std::make_shared<const BuiltChain>(std::move(built));
}

const std::vector<Link>& Chain::links() const { return built_->links; }

const std::string& Chain::name() const {
  for (const Link& link : links()) {
    if (link.declaration().kind == LinkKind::transform) return link.name();
  }
  refuse_parameter("the chain has no transform");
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
  std::size_t planes = 1;
  for (const auto& step : BuiltChain::of(*this).signal_steps) {
    planes = detail::checked_product(planes, step->count(length));
    if (planes == 0) break;
    length = step->apply(detail::unread_signal(length), 0).length;
  }
  return planes;
}

Shape Chain::shape(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  return built.shapes(length_at_transform(built, length)).back();
}

Axes Chain::axes(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  length = length_at_transform(built, length);
  const std::vector<Shape> shapes = built.shapes(length);
  Axes axes = built.transform->axes(length);
  for (std::size_t i = 0; i < built.steps.size(); ++i) {
    axes = built.steps[i]->axes(shapes[i], std::move(axes));
  }
  return axes;
}

std::vector<std::string> Chain::warnings(std::size_t length) const {
  const BuiltChain& built = BuiltChain::of(*this);
  std::vector<std::string> all;
  const auto append = [&](const std::vector<std::string>& some) {
    all.insert(all.end(), some.begin(), some.end());
  };
  for (const auto& step : built.signal_steps) {
    append(step->warnings(length));
    if (step->count(length) == 0) return all;
    length = step->apply(detail::unread_signal(length), 0).length;
  }
  append(built.transform->warnings(length));
  return all;
}

Meaning Chain::meaning() const { return BuiltChain::of(*this).meaning; }
bool Chain::rows_rise() const { return BuiltChain::of(*this).transform->rows_rise(); }

bool Chain::runs_on(Backend backend) const {
  if (backend == Backend::automatic) return runs_on(Backend::host) || runs_on(Backend::cuda);
  const BuiltChain& built = BuiltChain::of(*this);
  return (backend == Backend::host || PLANEFLOW_HAS_CUDA) && built.transform->runs_on(backend) &&
         std::ranges::all_of(built.steps, [&](const auto& step) { return step->runs_on(backend); });
}

Chain operator|(const Chain& first, const Chain& second) {
  std::vector<Link> links = first.links();
  links.insert(links.end(), second.links().begin(), second.links().end());
  return Chain(std::move(links), first.sample_rate(), first.is_complex() || second.is_complex());
}

}  // namespace planeflow
