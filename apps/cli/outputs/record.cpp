#include "cli/outputs/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace planeflow::cli {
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
    files.push_back(
        {{"path", input.path}, {"bytes", input.bytes}, {"modified_ns", input.modified_ns}});
  }
  const json all{{"format_version", format_version},
                 {"id", id},
                 {"parameters", parameters},
                 {"inputs", files}};
  // A path need not be UTF-8.
  return all.dump(1, ' ', false, json::error_handler_t::replace) + '\n';
}

Record Record::parse(std::string_view text) {
  return from_json(text, [](const json& all) {
    if (const long version = all.at("format_version"); version != format_version) {
      throw std::invalid_argument(fmt::format(
          "its format version is {}, and this planeflow knows {}", version, format_version));
    }
    Record record{all.at("id"), all.at("parameters"), {}};
    // It becomes part of file names.
    if (record.id.empty() || record.id.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw std::invalid_argument("it is damaged");
    }
    for (const json& file : all.at("inputs")) {
      record.inputs.push_back({file.at("path"), file.at("bytes"), file.at("modified_ns")});
    }
    return record;
  });
}

std::string Record::difference_from(const Record& earlier) const {
  // As it would be read back, so that paths compare as they were stored.
  const Record now = parse(text());
  auto keys = now.parameters;
  keys.insert(earlier.parameters.begin(), earlier.parameters.end());
  const auto shown = [](const Record& record, const std::string& key) {
    const auto found = record.parameters.find(key);
    if (found == record.parameters.end()) return std::string("not given");
    return found->second.empty() ? "given" : found->second;
  };
  for (const auto& [key, value] : keys) {
    if (shown(now, key) != shown(earlier, key)) {
      return fmt::format("{} was {}, and is now {}", key, shown(earlier, key), shown(now, key));
    }
  }
  for (std::size_t i = 0; i < std::min(now.inputs.size(), earlier.inputs.size()); ++i) {
    const Input& is = now.inputs[i];
    const Input& was = earlier.inputs[i];
    if (is.path != was.path)
      return fmt::format("input {} was {}, and is now {}", i + 1, was.path, is.path);
    if (is.bytes != was.bytes || is.modified_ns != was.modified_ns)
      return is.path + " has been modified";
  }
  if (now.inputs.size() == earlier.inputs.size()) return "";
  return fmt::format("there were {} input files, and now there are {}", earlier.inputs.size(),
                     now.inputs.size());
}

std::string runs_text(const Runs& runs) { return json(runs).dump() + '\n'; }

Runs parse_runs(std::string_view text, std::size_t count) {
  const Runs runs = from_json(text, [](const json& all) { return all.get<Runs>(); });
  if (std::ranges::any_of(
          runs, [=](const auto& run) { return run.first > run.second || run.second > count; })) {
    throw std::invalid_argument("it names planes that do not exist");
  }
  return runs;
}

}  // namespace planeflow::cli
