#include "chain_flags.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include <planeflow/chain_options.hpp>
#include <planeflow/datasets.hpp>

namespace planeflow::cli {
namespace {

bool is_step(const Declaration& declaration) {
  return declaration.kind != Declaration::Kind::transform;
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

std::vector<double> numbers_of(const datasets::Signals& signals, std::size_t index) {
  const std::shared_ptr<Source> source = signals.source(Chain(), {index});
  const auto read = [&]<class Sample>(Sample /*type*/, double scale) {
    std::vector<Sample> samples(signals[index].length);
    source->read(0, 0, std::as_writable_bytes(std::span(samples)));
    std::vector<double> numbers(samples.size());
    std::ranges::transform(samples, numbers.begin(), [scale](double each) { return each * scale; });
    return numbers;
  };
  if (source->dtype() == dtype_of<std::int16_t>) return read(std::int16_t{}, 1.0 / 32768);
  return source->dtype() == dtype_of<double> ? read(double{}, 1) : read(float{}, 1);
}

/// The one signal in a file of any format.
std::vector<double> numbers_in(const std::string& path) {
  const datasets::Signals signals({.paths = {path}});
  if (signals.size() != 1 || signals[0].is_complex)
    throw Error(Error::Kind::invalid_argument, path + " must hold one row of real numbers");
  return numbers_of(signals, 0);
}

/// A parameter's list and its keys, from the two columns of a table.
Values table_in(const std::string& path, const Declaration& step, const Parameter& list) {
  const Parameter& keys = step.parameter(list.rules.table_key);
  std::string problem = path + " has another number of columns";
  try {
    const datasets::Signals columns({.paths = {path}, .time_axis = 0, .time_column = "none"});
    if (columns.size() == 2 && !columns[0].is_complex) {
      return {{keys.name, keys.checked(numbers_of(columns, 0))},
              {list.name, list.checked(numbers_of(columns, 1))}};
    }
  } catch (const Error& error) {
    problem = error.what();
    // A reader's advice names flags that apply only to the inputs.
    if (const std::size_t flag = problem.find('`', problem.find("; ")); flag != std::string::npos)
      problem.erase(problem.rfind("; ", flag));
  }
  throw Error(Error::Kind::invalid_argument, problem +
                                                 "; the file must have two columns of numbers, " +
                                                 keys.name + " and then " + list.name);
}

bool is_list_of_numbers(const std::string& text) {
  return text.find_first_not_of("0123456789+-.,eE ") == std::string::npos;
}

/// The options that a step's own flag stands for. They are checked here, where a failure can name
/// the flag.
Values options_of_step(const Declaration& step, const std::string& text) {
  if (text == "none" || step.parameters.empty() || !step.parameters[0].rules.required)
    return {{step.name, text}};
  const Parameter& first = step.parameters[0];
  const bool is_table = !first.rules.table_key.empty() && !is_list_of_numbers(text);
  Values values;
  if (first.rules.is_in_file) {
    values[first.name] = numbers_in(text);
  } else {
    values = is_table ? table_in(text, step, first) : step.parse_required(text);
  }
  // A step refuses some values only when it is made.
  static_cast<void>(Chain({Link(step, values)}));
  if (!first.rules.is_in_file && !is_table) return {{step.name, text}};
  Values options;
  for (auto& [name, value] : values) {
    options[name == first.name ? step.name : ChainOptions::option_of(step.parameter(name))] =
        std::move(value);
  }
  return options;
}

}  // namespace

ChainFlags::ChainFlags(CLI::App& command, const Declaration* transform) : command_(&command) {
  command.add_option("--sample-rate", "The rate of inputs that carry none")
      ->type_name("HZ")
      ->group("Inputs");
  command.add_flag("--pcm")
      ->description("Integers in arrays are PCM, with a full scale of -1 to 1, as under a preset")
      ->group("Inputs");
  if (transform != nullptr) {
    add_links(*transform);
  } else {
    command.add_option("--recipe", "A chain, as --save-recipe writes it")
        ->type_name("FILE.toml")
        ->required();
  }
}

void ChainFlags::add_links(const Declaration& transform) {
  transform_ = transform;
  add_presets(transform);
  for (const Parameter& parameter : transform.parameters)
    add_parameter(parameter)->required(parameter.rules.required);
  for (const ChainOptions known(transform); const Declaration& each : known.declarations()) {
    if (is_step(each)) add_step(each);
  }
}

void ChainFlags::add_presets(const Declaration& transform) {
  if (transform.presets.empty()) return;
  std::string help = "Start from these parameters and steps, which other flags may change";
  std::vector<std::string> names;
  for (const Declaration::Preset& preset : transform.presets) {
    help += "\n" + names.emplace_back(preset.name) + ": " + preset.help;
  }
  command_->add_option("--preset", std::as_const(help))
      ->check(CLI::IsMember(names).description(""))
      ->type_name("NAME");
}

void ChainFlags::add_step(const Declaration& step) {
  const std::string group = step.kind == Declaration::Kind::signal_step
                                ? "Steps before the transform, in this order"
                                : "Steps after the transform, in this order";
  std::string value;
  for (const Parameter& parameter : step.parameters) {
    if (ChainOptions::has_option(step, parameter)) continue;
    value += (value.empty() ? "" : std::string(1, step.separator)) + parameter.placeholder();
  }
  CLI::Option* own = value.empty()
                         ? command_->add_flag("--" + step.name, step.help)
                         : command_->add_option("--" + step.name, step.help)->type_name(value);
  own->group(group);
  for (const Parameter& parameter : step.parameters) {
    // Steps may share a flag.
    if (ChainOptions::has_option(step, parameter) &&
        command_->get_option_no_throw(parameter.flag()) == nullptr)
      add_parameter(parameter)->group(group);
  }
}

CLI::Option* ChainFlags::add_parameter(const Parameter& parameter) {
  const std::string help = parameter.description();
  if (parameter.type == Parameter::Type::boolean) return command_->add_flag(parameter.flag(), help);
  return command_->add_option(parameter.flag(), help)->type_name(parameter.placeholder());
}

Chain ChainFlags::read_links() const {
  const CLI::Option* preset = command_->get_option_no_throw("--preset");
  const ChainOptions known = preset != nullptr && *preset
                                 ? ChainOptions(transform_, preset->as<std::string>())
                                 : ChainOptions(transform_);
  Values options;
  for (const Declaration& link : known.declarations()) {
    if (const std::string own = "--" + link.name; is_step(link) && command_->count(own) > 0) {
      options.merge(parse_flag(*command_->get_option(own), [&](const std::string& text) {
        return options_of_step(link, text);
      }));
    }
    for (const Parameter* parameter : known.parameters_of(link)) {
      if (command_->count(parameter->flag()) == 0) continue;
      options[ChainOptions::option_of(*parameter)] =
          parse_flag(*command_->get_option(parameter->flag()),
                     [&](const std::string& text) { return parameter->parse(text); });
    }
  }
  return known.chain(options);
}

Chain ChainFlags::read() const {
  const CLI::Option* recipe = command_->get_option_no_throw("--recipe");
  Chain chain = recipe != nullptr ? Chain::load(recipe->as<std::string>()) : read_links();
  if (const CLI::Option& pcm = *command_->get_option("--pcm"))
    chain = chain.with_pcm(pcm.as<bool>());
  const CLI::Option& rate = *command_->get_option("--sample-rate");
  if (!rate) return chain;
  return parse_flag(rate, [&](const std::string& text) {
    const Parameter hz{.name = "sample_rate", .type = Parameter::Type::number};
    return chain.with_sample_rate(std::get<double>(hz.parse(text)));
  });
}

}  // namespace planeflow::cli
