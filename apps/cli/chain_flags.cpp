#include "chain_flags.hpp"

#include <algorithm>
#include <string>

namespace planeflow::cli {
namespace {

bool is_step(const Declaration& declaration) {
  return declaration.kind != Declaration::Kind::transform;
}

/// A step's required parameters are the value of the step's own flag.
bool has_own_flag(const Declaration& declaration, const Parameter& parameter) {
  return !is_step(declaration) || !parameter.rules.required;
}

/// Calls `parse` with a flag's text, which is "true" for a switch. A failure names the flag.
template <class Parse>
auto parse_flag(const CLI::Option& option, const Parse& parse) {
  try {
    return parse(option.as<std::string>());
  } catch (const Error& error) {
    throw Error(Error::Kind::invalid_argument, option.get_name() + ": " + error.what());
  }
}

}  // namespace

ChainFlags::ChainFlags(CLI::App& command, const Declaration& transform)
    : command_(&command), declarations_(built_in_declarations()) {
  std::erase_if(declarations_, [](const Declaration& each) { return !is_step(each); });
  declarations_.push_back(transform);
  std::ranges::stable_sort(declarations_, {}, &Declaration::kind);
  for (const Parameter& parameter : transform.parameters)
    add_parameter(parameter)->required(parameter.rules.required);
  command.add_option("--sample-rate", "The rate of inputs that carry none")
      ->type_name("HZ")
      ->group("Inputs");
  for (const Declaration& each : declarations_) {
    if (is_step(each)) add_step(each);
  }
}

void ChainFlags::add_step(const Declaration& step) {
  const std::string group = step.kind == Declaration::Kind::signal_step
                                ? "Steps before the transform, in this order"
                                : "Steps after the transform, in this order";
  std::string value;
  for (const Parameter& parameter : step.parameters) {
    if (has_own_flag(step, parameter)) continue;
    value += (value.empty() ? "" : std::string(1, step.separator)) + parameter.placeholder();
  }
  CLI::Option* own = value.empty()
                         ? command_->add_flag("--" + step.name, step.help)->disable_flag_override()
                         : command_->add_option("--" + step.name, step.help)->type_name(value);
  own->group(group);
  for (const Parameter& parameter : step.parameters) {
    if (has_own_flag(step, parameter)) add_parameter(parameter)->needs(own)->group(group);
  }
}

CLI::Option* ChainFlags::add_parameter(const Parameter& parameter) {
  const std::string help = parameter.description();
  if (parameter.type == Parameter::Type::boolean) return command_->add_flag(parameter.flag(), help);
  return command_->add_option(parameter.flag(), help)->type_name(parameter.placeholder());
}

Link ChainFlags::read_link(const Declaration& declaration) const {
  Values values;
  if (!std::ranges::all_of(declaration.parameters, [&](const Parameter& each) {
        return has_own_flag(declaration, each);
      })) {
    values =
        parse_flag(*command_->get_option("--" + declaration.name), [&](const std::string& text) {
          Values required = declaration.parse_required(text);
          // A step refuses some values only when it is made.
          static_cast<void>(Chain({Link(declaration, required)}));
          return required;
        });
  }
  for (const Parameter& parameter : declaration.parameters) {
    if (!has_own_flag(declaration, parameter) || command_->count(parameter.flag()) == 0) continue;
    values[parameter.name] =
        parse_flag(*command_->get_option(parameter.flag()),
                   [&](const std::string& text) { return parameter.parse(text); });
  }
  return Link(declaration, values);
}

Chain ChainFlags::read() const {
  std::vector<Link> links;
  for (const Declaration& each : declarations_) {
    if (!is_step(each) || command_->count("--" + each.name) > 0) links.push_back(read_link(each));
  }
  Chain chain(links);
  const CLI::Option& rate = *command_->get_option("--sample-rate");
  if (!rate) return chain;
  return parse_flag(rate, [&](const std::string& text) {
    const Parameter hz{.name = "sample_rate", .type = Parameter::Type::number};
    return chain.with_sample_rate(std::get<double>(hz.parse(text)));
  });
}

}  // namespace planeflow::cli
