#include "chain/building.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "common/refuse.hpp"

namespace planeflow::detail {
namespace {

using LinkKind = Declaration::Kind;

void check_order(const std::vector<Link>& links) {
  if (links.size() > most_links) {
    refuse_parameter(fmt::format("a chain has at most {} links", most_links));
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

void refuse_unused_values(const Link& link) {
  for (const Parameter& parameter : link.declaration().parameters) {
    if (link.values().at(parameter.name) != parameter.default_value)
      parameter.require_effect(link.values());
  }
}

/// Narrows the frequencies that are left of the signal. Throws if none are.
void keep_only(BuiltChain& built, const Link& link, const SignalStep::Passband& own) {
  if (own.lowest > built.passband.lowest) {
    built.passband.lowest = own.lowest;
    built.lowest_set_by = link.name();
  }
  if (own.highest < built.passband.highest) {
    built.passband.highest = own.highest;
    built.highest_set_by = link.name();
  }
  if (built.passband.lowest < built.passband.highest) return;
  refuse_parameter(fmt::format(
      "{} keeps only what lies above {} Hz, and {} only what lies below {} Hz, so "
      "nearly nothing would be left; `Notch` removes a band",
      built.lowest_set_by, built.passband.lowest, built.highest_set_by, built.passband.highest));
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
  keep_only(built, link, step->traits().passband);
  const std::optional<double> rate = step->traits().sample_rate;
  built.signal_links.push_back({std::move(step), built.prepared_rate});
  if (rate) built.prepared_rate = rate;
  built.resamples = built.resamples || rate;
}

void add(BuiltChain& built, const Link& link,
         const std::shared_ptr<const Standardization>& standardization) {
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
    built.context = round_up(built.context, grid->hop);
    built.context_edge = grid->edge;
    transform = without_context(std::move(transform), built.context);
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
         const std::shared_ptr<const Averaging>& averaging) {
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
  built.transform = averaged(built.transform, built.is_complex, grid->hop, averaging->span);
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
      set_transform(built, "filter", identity_transform(incoming_after(built)));
  } catch (const MissingRate& error) {
    built.missing_rate = error.what();
  }
  return built;
}

}  // namespace

BuiltChain build_chain(std::vector<Link> links, bool is_complex) {
  check_order(links);
  std::ranges::for_each(links, refuse_unused_values);
  resolve_automatic_values(links);
  return build(links, is_complex);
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

}  // namespace planeflow::detail
