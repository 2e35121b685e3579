#include <planeflow/chain_options.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/refuse.hpp"

namespace planeflow {
namespace {

bool is_step(const Declaration& declaration) {
  return declaration.kind != Declaration::Kind::transform;
}

Chain preset_of(const Declaration& transform, std::string_view name) {
  Parameter choice{.name = "preset"};
  for (const auto& each : transform.presets) choice.rules.choices.push_back(each.name);
  if (transform.presets.empty()) detail::refuse_parameter(transform.name + " has no presets");
  const std::string chosen = std::get<std::string>(choice.parse(name));
  return std::ranges::find(transform.presets, chosen, &Declaration::Preset::name)->make();
}

bool removes_step(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return value == Value() || value == Value(false) ||
         (text != nullptr && (*text == "false" || *text == "none"));
}

/// From the value of a step's own option.
Values values_of_step(const Declaration& step, const Value& value) {
  std::vector<const Parameter*> required;
  for (const Parameter& each : step.parameters) {
    if (each.rules.required) required.push_back(&each);
  }
  if (required.size() == 1) return {{required[0]->name, required[0]->checked(value)}};
  const Parameter own{.name = step.name, .type = Parameter::Type::boolean};
  if (required.empty()) {
    static_cast<void>(own.checked(value));
    return {};
  }
  // A list serves too.
  std::string text = own.format(value);
  std::ranges::replace(text, ',', step.separator);
  return step.parse_required(text);
}

/// A preset's length is that of the model's input, so it applies to each window.
void put_window_first(std::vector<Link>& links) {
  const auto length = std::ranges::find(links, "length", &Link::name);
  const auto window = std::ranges::find(links, "window", &Link::name);
  if (length != links.end() && window != links.end()) std::iter_swap(length, window);
}

}  // namespace

ChainOptions::ChainOptions(const Declaration& transform, std::optional<std::string_view> preset)
    : preset_(preset ? preset_of(transform, *preset) : Chain()),
      declarations_(built_in_declarations()) {
  std::erase_if(declarations_, [&](const Declaration& each) {
    if (!transform.make) return each.kind != Declaration::Kind::signal_step;
    // A transform's parameter takes the place of a step with its name, unless the preset has that.
    return !is_step(each) || (std::ranges::count(transform.parameters, each.name, option_of) > 0 &&
                              std::ranges::count(preset_.links(), each.name, &Link::name) == 0);
  });
  if (transform.make) declarations_.push_back(transform);
  std::ranges::stable_sort(declarations_, {}, &Declaration::kind);
}

bool ChainOptions::has_option(const Declaration& link, const Parameter& parameter) {
  return !is_step(link) || !parameter.rules.required;
}

std::string ChainOptions::option_of(const Parameter& parameter) {
  std::string name = parameter.flag().substr(2);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::vector<const Parameter*> ChainOptions::parameters_of(const Declaration& link) const {
  std::vector<const Parameter*> all;
  for (const Parameter& each : link.parameters) {
    const bool is_taken =
        std::ranges::count(declarations_, option_of(each), &Declaration::name) > 0;
    if (has_option(link, each) && !is_taken) all.push_back(&each);
  }
  return all;
}

void ChainOptions::require_known(const std::string& option) const {
  std::set<std::string> known{"pcm", "sample_rate"};
  for (const Declaration& each : declarations_) {
    if (is_step(each)) known.insert(each.name);
    for (const Parameter* parameter : parameters_of(each)) known.insert(option_of(*parameter));
  }
  if (known.contains(option)) return;
  detail::refuse_parameter(
      fmt::format("there is no option {:?}; allowed: {}", option, fmt::join(known, ", ")));
}

void ChainOptions::require_link_for(const std::string& option,
                                    const std::vector<Link>& links) const {
  std::vector<std::string> steps;
  for (const Declaration& each : declarations_) {
    const auto is_option = [&](const Parameter* one) { return option_of(*one) == option; };
    if (std::ranges::none_of(parameters_of(each), is_option)) continue;
    if (std::ranges::count(links, each.name, &Link::name) > 0) return;
    steps.push_back('`' + each.name + '`');
  }
  if (!steps.empty())
    detail::refuse_parameter(fmt::format("`{}` requires {}", option, fmt::join(steps, " or ")));
}

std::optional<Link> ChainOptions::link(const Declaration& declaration,
                                       const Values& options) const {
  const auto given = std::ranges::find(preset_.links(), declaration.name, &Link::name);
  const bool is_in_preset = given != preset_.links().end();
  Values values = is_in_preset ? given->values() : Values();
  if (const auto own = options.find(declaration.name);
      is_step(declaration) && own != options.end()) {
    if (removes_step(own->second)) return std::nullopt;
    for (const auto& [name, value] : values_of_step(declaration, own->second)) values[name] = value;
    // A preset refuses what is longer, and a length that is given asks for the cut.
    values.erase("refuse_longer");
  } else if (is_step(declaration) && !is_in_preset) {
    return std::nullopt;
  }
  std::vector<const Parameter*> changed = parameters_of(declaration);
  std::erase_if(changed,
                [&](const Parameter* each) { return !options.contains(option_of(*each)); });
  for (const Parameter* each : changed) values[each->name] = options.at(option_of(*each));
  const Link made(declaration, values);
  for (const Parameter* each : changed) {
    if (each->rules.needs.is_strict || made.values().at(each->name) != each->default_value)
      each->require_effect(made.values());
  }
  // The options may have left some of the preset's values without effect.
  return made.without_unused_values();
}

Chain ChainOptions::chain(const Values& options) const {
  for (const auto& [option, value] : options) require_known(option);
  std::vector<Link> links;
  for (const Declaration& each : declarations_) {
    if (auto made = link(each, options)) links.push_back(std::move(*made));
  }
  for (const auto& [option, value] : options) require_link_for(option, links);
  if (!options.contains("length")) put_window_first(links);

  const auto value_of = [&](const Parameter& parameter) {
    const auto given = options.find(parameter.name);
    return given == options.end() ? Value() : parameter.checked(given->second);
  };
  const Value rate = value_of({"sample_rate", Parameter::Type::number, true});
  const Value pcm = value_of({"pcm", Parameter::Type::boolean, true});
  const Chain made(std::move(links),
                   rate == Value() ? std::nullopt : std::optional(std::get<double>(rate)));
  return (pcm == Value() ? preset_.takes_pcm() : std::get<bool>(pcm)) ? made.with_pcm() : made;
}

}  // namespace planeflow
