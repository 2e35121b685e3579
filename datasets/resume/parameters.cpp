#include "resume/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <variant>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/migration.hpp>

namespace planeflow::datasets {
namespace {

/// It changes no plane.
constexpr const char* warning_key = "--warn-if-cut";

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

Parameters parameters_of_chain(const Chain& chain) {
  Parameters all;
  for_each_key(chain, [&](const std::string& key, const Link& link, const Parameter* parameter) {
    if (parameter == nullptr) {
      all[key];
    } else if (const Value& value = link.values().at(parameter->name);
               !is_unset(value) || !is_unset(parameter->default_value)) {
      all[key] = parameter->format(value);
    }
  });
  std::vector<std::string> names;
  for (const Link& link : chain.links()) names.push_back(link.name());
  all["the chain"] = fmt::to_string(fmt::join(names, " | "));
  return all;
}

/// The parameters of a record before version 3, with the defaults of that time written in. `chain`
/// has the record's links, unless it is another job's.
Parameters with_earlier_defaults(const Parameters& stored, const Chain& chain) {
  const auto names = stored.find("the chain");
  if (names == stored.end() || names->second != parameters_of_chain(chain).at("the chain"))
    return stored;
  try {
    Parameters others = stored;
    std::map<const Link*, Values> values;
    for_each_key(chain, [&](const std::string& key, const Link& link, const Parameter* parameter) {
      if (others.erase(key) > 0 && parameter != nullptr)
        values[&link][parameter->name] = parameter->parse(stored.at(key));
    });
    std::vector<Link> links;
    for (const Link& link : chain.links()) links.emplace_back(link.declaration(), values[&link]);
    Parameters all = parameters_of_chain(detail::chain_of_format_1(links, chain.sample_rate()));
    all.merge(others);
    return all;
  } catch (const Error&) {
    // The value that is wrong then counts as changed.
    return stored;
  }
}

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
  if (inputs.iq) parameters["--iq"];
  if (inputs.stack_channels) parameters["--stack-channels"];
  if (inputs.onsets_only) parameters["--onsets-only"];
  if (inputs.trim_nan) parameters["--trim-nan"];
  if (inputs.fill_gaps) parameters["--fill-gaps"];
  if (!inputs.raw.empty()) parameters["--raw"] += inputs.raw;
  if (inputs.raw_channels != 1) parameters["--raw-channels"] += std::to_string(inputs.raw_channels);
  if (inputs.skip_rows) parameters["--skip-rows"] += std::to_string(*inputs.skip_rows);
  if (!inputs.time_column.empty()) parameters["--time-column"] += inputs.time_column;
  if (!inputs.time_unit.empty()) parameters["--time-unit"] += inputs.time_unit;
  if (!inputs.unit.empty()) parameters["--unit"] += inputs.unit;
  if (inputs.join) parameters["--join"];
  if (!inputs.time_from_name.empty()) parameters["--time-from-name"] += inputs.time_from_name;
  if (!inputs.time_zone.empty()) parameters["--time-zone"] += inputs.time_zone;
  const auto add_list = [&](const std::string& flag, const std::vector<std::string>& list) {
    if (!list.empty()) parameters[flag] += fmt::format("{:?}", fmt::join(list, ", "));
  };
  add_list("--variable", inputs.variables);
  add_list("--channels", inputs.channels);
  add_list("--select", inputs.select);
  add_list("--label-columns", inputs.label_columns);
  if (const LabelTable* table = catalog.label_table())
    parameters["--labels"] += table->digest(catalog.files());
  // A run that began with signals in rows may need the flag to go on, and then it changes nothing.
  const bool is_as_by_default =
      inputs.channels.empty() && std::ranges::none_of(catalog.files(), [](const InputFile& file) {
        return file.reader->is_transposed;
      });
  if (inputs.time_axis && !is_as_by_default)
    parameters["--time-axis"] += std::to_string(*inputs.time_axis);
}

/// What would show it if a later version read an unchanged file in another way.
void add_readings(Record& record, const Planes& planes) {
  const Timeline* timeline = planes.catalog().timeline().get();
  const Catalog& catalog = timeline != nullptr ? *timeline->files() : planes.catalog();
  const std::string rows = detail::digest(fmt::format("{}", planes.rows_of_job()));
  for (Record::Input& input : record.inputs) input.reading = rows;
  for (std::size_t signal = 0; signal < catalog.signals().size(); ++signal) {
    const auto [file, row] = catalog.signals()[signal];
    const Metadata metadata = catalog.metadata(signal);
    Record::Input& input = record.inputs[file];
    ++input.signals;
    // A file that is mended may get another length, but must keep its place on a timeline.
    if (timeline != nullptr) continue;
    input.reading = detail::digest(fmt::format(
        "{} {} {} {} {} {} {} {} {} {}", input.reading, row, catalog.length(signal),
        planes.sample_rate(signal).value_or(0), catalog.is_complex(signal), metadata.scale,
        metadata.offset, metadata.start_seconds, metadata.recording, metadata.unit));
  }
  if (timeline == nullptr) return;
  for (const Timeline::Recording& each : timeline->recordings()) {
    Record::Input& input = record.inputs[catalog.signals()[each.signal].file];
    const Metadata metadata = catalog.metadata(each.signal);
    input.reading = detail::digest(fmt::format(
        "{} {} {} {} {} {}", input.reading, iso_text(each.start), planes.sample_rate(0).value_or(0),
        metadata.scale, metadata.offset, metadata.unit));
  }
}

std::string shown(const Parameters& parameters, const std::string& key) {
  const auto found = parameters.find(key);
  if (found == parameters.end()) return "not given";
  return found->second.empty() ? "given" : found->second;
}

}  // namespace

Record record_of(const Planes& planes) {
  const Chain& chain = planes.chain();
  Record record{
      .id = "0", .parameters = parameters_of_chain(chain), .is_migrated = planes.is_migrated()};
  // Added, not assigned: a transform may have a parameter with the name of one of these.
  if (chain.sample_rate())
    record.parameters["--sample-rate"] += fmt::to_string(*chain.sample_rate());
  if (chain.takes_pcm()) record.parameters["--pcm"];
  record.parameters["--dtype"] += planes.dtype().name();
  add_reading_flags(record.parameters, planes.catalog());
  if (const Events* events = planes.events()) record.parameters["--events"] += events->digest;
  if (planes.are_images()) record.parameters["--format"] += "png";
  if (!planes.group_by().empty()) record.parameters["--group-by"] += planes.group_by();

  for (std::size_t index = 0; const InputFile& file : planes.catalog().files()) {
    record.inputs.push_back(
        {file.absolute_name(), file.status.version, planes.count_by_file()[index++]});
  }
  add_readings(record, planes);
  return record;
}

std::string changed_parameter(const Record& earlier, const Record& now, const Planes& planes) {
  const Chain& chain = planes.chain();
  const Chain asked = planes.chain_before_migration();
  Parameters was =
      earlier.version == 1 ? from_version_1(earlier.parameters, asked) : earlier.parameters;
  if (earlier.version < 3) was = with_earlier_defaults(was, asked);
  for_each_key(chain, [&](const std::string& key, const Link&, const Parameter* parameter) {
    if (parameter != nullptr && !is_unset(parameter->default_value))
      was.try_emplace(key, parameter->format(parameter->default_value));
  });
  Parameters all = was;
  all.insert(now.parameters.begin(), now.parameters.end());
  all.erase(warning_key);
  const auto change = [&](const std::string& key) {
    const std::string before = shown(was, key);
    const std::string after = shown(now.parameters, key);
    return before == after ? ""
                           : fmt::format("{} was {:.200}, and is now {:.200}", key, before, after);
  };
  // Another transform has other parameters too, so it is the one to name.
  if (chain.has_transform() && shown(was, "the chain").find(chain.name()) == std::string::npos)
    return change("the chain");
  for (const auto& [key, value] : all) {
    if (std::string text = change(key); !text.empty()) return text;
  }
  return "";
}

std::vector<Record> records_of_version_2(const Record& now, const Planes& planes) {
  static const std::set<std::string> newer{"cwt.hop",
                                           "length.refuse_longer",
                                           "length.repeat",
                                           "spectrogram.power_add",
                                           "mfcc.floor",
                                           "mtf.tolerance",
                                           "spectrogram.coefficients",
                                           "standardize.center_first",
                                           "window.context",
                                           "window.offset"};
  const Chain asked = planes.chain_before_migration();
  Record record = now;
  record.version = 2;
  for (const auto& [key, value] : parameters_of_chain(planes.chain())) record.parameters.erase(key);
  record.parameters.merge(parameters_of_chain(asked));
  for_each_key(asked, [&](const std::string& key, const Link& link, const Parameter* parameter) {
    if (parameter == nullptr) return;
    if (newer.contains(link.name() + '.' + parameter->name)) record.parameters.erase(key);
    // It could not be unset then.
    if (link.name() == "scalogram" && parameter->name == "precision")
      record.parameters[key] = now.parameters.at(key);
  });
  if (!changed_parameter(record, now, planes).empty()) return {};
  if (std::ranges::count(asked.links(), "length", &Link::name) == 0) return {record};
  std::vector<Record> both{record, record};
  both[0].parameters[warning_key] = "false";
  both[1].parameters[warning_key] = "true";
  return both;
}

}  // namespace planeflow::datasets
