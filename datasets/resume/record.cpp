#include "resume/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include <planeflow/detail/escape.hpp>

namespace planeflow::datasets {
namespace {

using nlohmann::json;

/// Turns whatever is wrong with the text into one kind of exception.
template <class Read>
auto from_json(std::string_view text, const Read& read) {
  try {
    return read(json::parse(text));
  } catch (const json::exception&) {
    throw std::invalid_argument("it is damaged");
  }
}

}  // namespace

std::string Record::text() const {
  const bool is_exact = version >= 3;
  const auto stored = [&](const std::string& bytes) {
    return is_exact ? detail::escaped(bytes) : bytes;
  };
  json all{{"format_version", version},
           {"id", id},
           {"parameters", json::object()},
           {"inputs", json::array()}};
  for (const auto& [key, value] : parameters) all["parameters"][key] = stored(value);
  if (is_exact) all["migrated"] = is_migrated;
  for (const Input& input : inputs) {
    json file{{"path", stored(input.path)},
              {"bytes", input.version.bytes},
              {"modified_ns", input.version.modified_ns},
              {"planes", input.planes.value_or(0)}};
    if (is_exact) file.update({{"signals", input.signals}, {"reading", input.reading}});
    all["inputs"].push_back(std::move(file));
  }
  return all.dump(1, ' ', false, json::error_handler_t::replace) + '\n';
}

Record Record::parse(std::string_view text) {
  return from_json(text, [](const json& all) {
    const long stored = all.at("format_version");
    if (stored < 1 || stored > newest_version) {
      throw std::invalid_argument(fmt::format(
          "its format version is {}, and this planeflow knows 1 to {}", stored, newest_version));
    }
    Record record{all.at("id"), all.at("parameters"), {}, static_cast<int>(stored)};
    // It becomes part of file names.
    if (record.id.empty() || record.id.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw std::invalid_argument("it is damaged");
    }
    for (const json& file : all.at("inputs")) {
      record.inputs.push_back({file.at("path"), {file.at("bytes"), file.at("modified_ns")}, {}});
      Input& input = record.inputs.back();
      if (stored > 1) input.planes = file.at("planes").get<std::size_t>();
      if (stored < 3) continue;
      input.path = detail::unescaped(input.path);
      input.signals = file.at("signals");
      input.reading = file.at("reading");
    }
    record.is_migrated = stored < 3 || all.at("migrated").get<bool>();
    for (auto& [key, value] : record.parameters) {
      if (stored >= 3) value = detail::unescaped(value);
    }
    return record;
  });
}

std::string runs_text(const Runs& runs) { return json(runs).dump() + '\n'; }

Runs parse_runs(std::string_view text) {
  const Runs runs = from_json(text, [](const json& all) { return all.get<Runs>(); });
  if (std::ranges::any_of(runs, [](const auto& run) { return run.first > run.second; }))
    throw std::invalid_argument("it is damaged");
  return runs;
}

}  // namespace planeflow::datasets
