#include "resume/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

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
  json files = json::array();
  for (const Input& input : inputs) {
    files.push_back({{"path", input.path},
                     {"bytes", input.version.bytes},
                     {"modified_ns", input.version.modified_ns},
                     {"planes", input.planes.value_or(0)}});
  }
  const json all{{"format_version", newest_version},
                 {"id", id},
                 {"parameters", parameters},
                 {"inputs", files}};
  // A path need not be UTF-8.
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
      if (stored > 1) record.inputs.back().planes = file.at("planes").get<std::size_t>();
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
