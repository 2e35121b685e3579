#include "resume/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <variant>

namespace planeflow::datasets {
namespace {

/// Calls `visit(key, link, parameter)` for each parameter, and without one for each step that is a
/// switch. A key is the flag that sets it, with a number where two would be alike.
template <class Visit>
void for_each_key(const Chain& chain, const Visit& visit) {
  std::map<std::string, int> uses;
  const auto key = [&](const std::string& flag) {
    const int use = ++uses[flag];
    return use == 1 ? flag : fmt::format("{} ({})", flag, use);
  };
  for (const Link& link : chain.links()) {
    const bool is_step = link.declaration().kind != Declaration::Kind::transform;
    bool is_switch = is_step;
    for (const Parameter& parameter : link.declaration().parameters) {
      const bool is_steps_own = is_step && parameter.rules.required;
      is_switch = is_switch && !is_steps_own;
      visit(key(is_steps_own ? "--" + link.name() : parameter.flag()), link, &parameter);
    }
    if (is_switch) visit(key("--" + link.name()), link, nullptr);
  }
}

bool is_unset(const Value& value) { return std::holds_alternative<std::monostate>(value); }

/// Version 1 has the flags as they were typed, and knows two steps.
Parameters from_version_1(Parameters typed, const Chain& chain) {
  for_each_key(chain, [&](const std::string& key, const Link&, const Parameter* parameter) {
    if (parameter == nullptr || !typed.contains(key)) return;
    try {
      typed[key] = parameter->format(parameter->parse(typed[key]));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it then counts as changed
    }
  });
  if (const auto rate = typed.find("--sample-rate"); rate != typed.end())
    rate->second = fmt::to_string(std::strtod(rate->second.c_str(), nullptr));
  typed["the chain"] = (typed.contains("--length") ? "length | " : "") + typed["the transform"] +
                       (typed.contains("--db") ? " | db" : "");
  typed.erase("the transform");
  return typed;
}

/// The flags that pick files are not among them, since the record lists the files.
void add_reading_flags(Parameters& parameters, const Catalog& catalog) {
  const Inputs& inputs = catalog.inputs();
  parameters["--skip-columns"] += std::to_string(inputs.skip_columns);
  if (inputs.mono) parameters["--mono"];
  if (inputs.onsets_only) parameters["--onsets-only"];
  if (inputs.trim_nan) parameters["--trim-nan"];
  if (inputs.fill_gaps) parameters["--fill-gaps"];
  if (!inputs.raw.empty()) parameters["--raw"] += inputs.raw;
  if (inputs.raw_channels != 1) parameters["--raw-channels"] += std::to_string(inputs.raw_channels);
  if (inputs.skip_rows) parameters["--skip-rows"] += std::to_string(*inputs.skip_rows);
  if (!inputs.time_column.empty()) parameters["--time-column"] += inputs.time_column;
  if (!inputs.time_unit.empty()) parameters["--time-unit"] += inputs.time_unit;
  if (!inputs.unit.empty()) parameters["--unit"] += inputs.unit;
  const auto add_list = [&](const std::string& flag, const std::vector<std::string>& list) {
    if (!list.empty()) parameters[flag] += fmt::format("{:?}", fmt::join(list, ", "));
  };
  add_list("--variable", inputs.variables);
  add_list("--channels", inputs.channels);
  add_list("--label-columns", inputs.label_columns);
  // A run that began with signals in rows may need the flag to go on, and then it changes nothing.
  const bool is_as_by_default =
      inputs.channels.empty() && std::ranges::none_of(catalog.files(), [](const InputFile& file) {
        return file.reader->is_transposed;
      });
  if (inputs.time_axis && !is_as_by_default)
    parameters["--time-axis"] += std::to_string(*inputs.time_axis);
}

std::string shown(const Parameters& parameters, const std::string& key) {
  const auto found = parameters.find(key);
  if (found == parameters.end()) return "not given";
  return found->second.empty() ? "given" : found->second;
}

}  // namespace

Record record_of(const Planes& planes) {
  const Chain& chain = planes.chain();
  Record record{.id = "0"};
  for_each_key(chain, [&](const std::string& key, const Link& link, const Parameter* parameter) {
    if (parameter == nullptr) {
      record.parameters[key];
    } else if (const Value& value = link.values().at(parameter->name);
               !is_unset(value) || !is_unset(parameter->default_value)) {
      record.parameters[key] = parameter->format(value);
    }
  });
  std::vector<std::string> names;
  for (const Link& link : chain.links()) names.push_back(link.name());
  record.parameters["the chain"] = fmt::to_string(fmt::join(names, " | "));
  // Added, not assigned: a transform may have a parameter with the name of one of these.
  if (chain.sample_rate())
    record.parameters["--sample-rate"] += fmt::to_string(*chain.sample_rate());
  record.parameters["--dtype"] += planes.dtype().name();
  add_reading_flags(record.parameters, planes.catalog());
  if (const Events* events = planes.events()) record.parameters["--events"] += events->digest;
  if (planes.are_images()) record.parameters["--format"] += "png";
  if (!planes.group_by().empty()) record.parameters["--group-by"] += planes.group_by();

  for (std::size_t index = 0; const InputFile& file : planes.catalog().files()) {
    record.inputs.push_back({std::filesystem::absolute(file.path).lexically_normal(),
                             file.status.version, planes.count_by_file()[index++]});
  }
  return Record::parse(record.text());
}

std::string changed_parameter(const Record& earlier, const Record& now, const Chain& chain) {
  Parameters was =
      earlier.version == 1 ? from_version_1(earlier.parameters, chain) : earlier.parameters;
  for_each_key(chain, [&](const std::string& key, const Link&, const Parameter* parameter) {
    if (parameter != nullptr && !is_unset(parameter->default_value))
      was.try_emplace(key, parameter->format(parameter->default_value));
  });
  Parameters all = was;
  all.insert(now.parameters.begin(), now.parameters.end());
  const auto change = [&](const std::string& key) {
    const std::string before = shown(was, key);
    const std::string after = shown(now.parameters, key);
    return before == after ? ""
                           : fmt::format("{} was {:.200}, and is now {:.200}", key, before, after);
  };
  // Another transform has other parameters too, so it is the one to name.
  if (shown(was, "the chain").find(chain.name()) == std::string::npos) return change("the chain");
  for (const auto& [key, value] : all) {
    if (std::string text = change(key); !text.empty()) return text;
  }
  return "";
}

}  // namespace planeflow::datasets
