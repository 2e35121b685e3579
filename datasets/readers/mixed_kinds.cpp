#include "readers/mixed_kinds.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "readers/known_formats.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

bool is_table(const InputFile& file) {
  const std::string extension = extension_of(file.path);
  return extension == ".txt" || extension == ".csv" || extension == ".tsv";
}

/// About a table that has the name of a recording beside it. Empty if there is none.
std::string about_notes(const std::vector<InputFile>& files) {
  std::map<std::filesystem::path, const InputFile*> recordings;
  for (const InputFile& file : files) {
    if (file.found && !is_table(file) && file.reader->sample_rate(0))
      recordings.emplace(std::filesystem::path(file.path).replace_extension(), &file);
  }
  for (const InputFile& file : files) {
    const auto beside = recordings.find(std::filesystem::path(file.path).replace_extension());
    if (!file.found || !is_table(file) || beside == recordings.end()) continue;
    return fmt::format(
        "{} may hold notes on {} rather than signals; give --include '*{}' for the recordings "
        "alone, or --include '*{},*{}' for both",
        file.path.string(), beside->second->path.string(),
        beside->second->path.extension().string(), beside->second->path.extension().string(),
        file.path.extension().string());
  }
  return "";
}

}  // namespace

std::vector<std::string> check_kinds(const std::vector<InputFile>& files,
                                     const std::vector<LeftOut>& passed_over, const Inputs& inputs,
                                     bool only_warns) {
  std::vector<std::string> warnings;
  if (!inputs.include.empty()) return warnings;
  std::map<std::string, std::size_t> counts;
  for (const InputFile& file : files) {
    if (file.found) ++counts[extension_of(file.path)];
  }
  if (counts.size() > 1) {
    std::vector<std::string> kinds;
    for (const auto& [extension, count] : counts)
      kinds.push_back(counted(count, extension + " file"));
    const std::string notes = about_notes(files);
    if (!notes.empty() && !only_warns) refuse_data("{}", notes);
    warnings.push_back(notes.empty()
                           ? fmt::format("the inputs are of several kinds: {}; a pattern such as "
                                         "--include '*{}' picks one",
                                         fmt::join(kinds, ", "),
                                         std::ranges::max_element(
                                             counts, {}, [](auto& each) { return each.second; })
                                             ->first)
                           : "a run would stop: " + notes);
  }
  std::set<std::string> told;
  for (const LeftOut& each : passed_over) {
    if (!only_warns && unread_format(each.file) == each.cause && told.insert(each.cause).second)
      warnings.push_back(
          fmt::format("passed over {} and any like it: {}", each.file.string(), each.cause));
  }
  return warnings;
}

std::string why_passed_over(const std::vector<LeftOut>& passed_over) {
  for (const LeftOut& each : passed_over) {
    if (each.cause.find(each.file.native()) != std::string::npos) return ": " + each.cause;
    if (unread_format(each.file) == each.cause)
      return fmt::format(": {}: {}", each.file.string(), each.cause);
  }
  if (passed_over.empty()) return "";
  return fmt::format(": {}: {}", passed_over.back().file.string(), passed_over.back().cause);
}

}  // namespace planeflow::datasets
