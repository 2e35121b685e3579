#include <planeflow/chain.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <planeflow/detail/sizes.hpp>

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
    refuse_parameter(fmt::format(
        "{} cannot follow {}: a chain is steps on the signal, at most one transform, and "
        "steps on the plane",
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

void require_room_for_signal_link(const BuiltChain& built, const Link& link) {
  if (built.standardize) {
    refuse_parameter(link.name() + " cannot follow standardize, the last step on the signal");
  }
  if (built.context > 0 && link.declaration().effect != Declaration::Effect::standardizes) {
    refuse_parameter(link.name() + " cannot follow a window that has a `Window.context`");
  }
}

void add(BuiltChain& built, const Link& link, std::shared_ptr<const SignalCut> cut) {
  require_room_for_signal_link(built, link);
  if (const std::optional<WindowSettings> window = cut->window()) {
    built.windows.push_back(built.signal_links.size());
    built.context = window->context;
    built.time_offset += static_cast<double>(window->offset) / built.prepared_rate.value_or(1);
  }
  built.signal_links.push_back({std::move(cut), built.prepared_rate});
}

void add(BuiltChain& built, const Link& link, std::shared_ptr<const SignalStep> step) {
  require_room_for_signal_link(built, link);
  const std::optional<double> rate = step->traits().sample_rate;
  built.signal_links.push_back({std::move(step), built.prepared_rate});
  if (rate) built.prepared_rate = rate;
  built.resamples = built.resamples || rate;
}

void add(BuiltChain& built, const Link& link,
         const std::shared_ptr<const detail::Standardization>& standardization) {
  require_room_for_signal_link(built, link);
  built.standardize = true;
  built.center_first = standardization->center_first;
}

void set_transform(BuiltChain& built, const std::string& name,
                   std::shared_ptr<const Transform> transform) {
  if (built.is_complex && !transform->takes_complex()) {
    refuse_parameter(name +
                     " takes no complex samples, as spectrogram, welch, wigner and ambiguity do; "
                     "give it their real part or their magnitude");
  }
  // Samples are standardised after they have been checked.
  if (built.standardize && transform->largest_sample() <= 1) {
    refuse_parameter(fmt::format("standardize gives samples beyond 1, where {}",
                                 transform->beyond_largest_sample()));
  }
  built.time_grid = transform->time_grid();
  if (built.context > 0) {
    const std::optional<TimeGrid> grid = built.time_grid;
    if (!grid) {
      refuse_parameter(name +
                       " has no use for `Window.context`, which is for wavelets and spectrograms");
    }
    built.context = detail::round_up(built.context, grid->hop);
    built.context_edge = grid->edge;
    transform = detail::without_context(std::move(transform), built.context);
  }
  built.meaning = transform->meaning();
  built.transform = std::move(transform);
}

void add(BuiltChain& built, const Link& link, std::shared_ptr<const Transform> transform) {
  set_transform(built, link.name(), std::move(transform));
}

void add(BuiltChain& built, const Link& /*link*/, std::shared_ptr<const PlaneStep> step) {
  built.meaning = step->meaning(built.meaning);
  built.steps.push_back(std::move(step));
}

void add(BuiltChain& built, const Link& /*link*/,
         const std::shared_ptr<const detail::Averaging>& averaging) {
  if (!built.transform) return;
  if (!built.steps.empty())
    refuse_parameter("`Average` must follow the transform directly, before any logarithm");
  const std::optional<TimeGrid> grid = std::exchange(built.time_grid, std::nullopt);
  if (!grid) {
    refuse_parameter(
        "`Average` is for the columns of wavelets and spectrograms, and only once; welch has a "
        "parameter of that name");
  }
  if (averaging->span < grid->hop) {
    refuse_parameter(fmt::format("`Average` spans {} samples, and the columns are {} apart",
                                 averaging->span, grid->hop));
  }
  built.transform = detail::averaged(built.transform, built.is_complex, grid->hop, averaging->span);
}

std::optional<PlaneRows> rows_of_long_signal(const BuiltChain& built) try {
  constexpr std::size_t length = std::size_t{1} << 30U;
  if (!built.transform->rows_as_parameters(length).empty()) return std::nullopt;
  const std::vector<Shape> shapes = built.shapes(length);
  return PlaneRows{shapes.back().rows, built.axes(length).rows};
} catch (const Error&) {
  // A plane that cannot be so long has rows for its samples.
  return std::nullopt;
}

Incoming incoming_after(const BuiltChain& built) {
  Incoming incoming{built.prepared_rate, built.meaning, built.is_complex};
  if (built.transform) incoming.rows = [&built] { return rows_of_long_signal(built); };
  return incoming;
}

void resolve_automatic_values(std::vector<Link>& links) {
  const auto transform = std::ranges::find(
      links, LinkKind::transform, [](const Link& link) { return link.declaration().kind; });
  if (transform == links.end()) return;
  const auto gives_density = transform->declaration().gives_density;
  const bool is_density = gives_density != nullptr && gives_density(transform->values());
  for (Link& link : links) {
    Values resolved;
    for (const Parameter& parameter : link.declaration().parameters) {
      const std::optional<AutomaticValues>& values = parameter.rules.automatic;
      if (values && parameter.is_automatic(link.values().at(parameter.name)))
        resolved[parameter.name] = is_density ? values->of_density : values->usual;
    }
    if (!resolved.empty()) link = link.with_values(resolved);
  }
}

void add_link(BuiltChain& built, const Link& link) {
  check_rate(link.sample_rate(), built.prepared_rate);
  std::visit([&](const auto& made) { add(built, link, made); },
             link.declaration().make(link.values(), incoming_after(built)));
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
      add_link(built, *link);
    }
    built.gives_signals = links.empty() || links.back().declaration().kind == LinkKind::signal_step;
    if (built.gives_signals)
      set_transform(built, "filter", detail::identity_transform(incoming_after(built)));
  } catch (const detail::MissingRate& error) {
    built.missing_rate = error.what();
  }
  return built;
}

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

std::size_t detail::length_after(const SignalStep& step, std::size_t length, bool is_complex) {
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
    if (cut == nullptr) {
      length = length_after(*signal_links[i].step(), length, is_complex);
      continue;
    }
    if (warnings != nullptr)
      std::ranges::move(cut->warnings(length), std::back_inserter(*warnings));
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

Chain::Chain() : Chain(std::vector<Link>()) {}

Chain::Chain(std::vector<Link> links, std::optional<double> sample_rate, bool is_complex) {
  check_order(links);
  resolve_automatic_values(links);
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
