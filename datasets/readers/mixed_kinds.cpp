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

/// Such files may hold anything, and are seldom the recordings where they lie beside inputs.
bool is_general_container(const std::filesystem::path& path, const Inputs& inputs) {
  static const std::set<std::string> compressed{".gz", ".bz2", ".xz", ".zst"};
  static const std::set<std::string> general{".parquet", ".pq",  ".feather", ".arrow",  ".xlsx",
                                             ".xls",     ".ods", ".pkl",     ".pickle", ".pt",
                                             ".pth",     ".zip", ".tgz",     ".7z",     ".tar"};
  const std::string extension = extension_of(path);
  return compressed.contains(extension) ? !has_input_extension(path.stem(), inputs)
                                        : general.contains(extension);
}

/// About a table among files of other kinds that has the name of one, or no rate. Empty if there is
/// none.
std::string about_notes(const std::vector<InputFile>& files) {
  std::map<std::filesystem::path, const InputFile*> recordings;
  for (const InputFile& file : files) {
    if (file.found && !is_table(file))
      recordings.emplace(std::filesystem::path(file.path).replace_extension(), &file);
  }
  for (const InputFile& file : files) {
    if (!file.found || !is_table(file) || recordings.empty()) continue;
    auto beside = recordings.find(std::filesystem::path(file.path).replace_extension());
    if (beside == recordings.end() && file.reader->sample_rate(0)) continue;
    if (beside == recordings.end()) beside = recordings.begin();
    return fmt::format(
        "{} may hold notes on {} rather than signals; give `include='*{}'` for the recordings "
        "alone, or `include='*{},*{}'` for both",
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
  if (!std::ranges::all_of(inputs.include, is_tar)) return warnings;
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
                                         "`include='*{}'` picks one",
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

std::vector<LeftOut> take_unread_recordings(const std::vector<InputFile>& files,
                                            std::vector<LeftOut>& passed_over,
                                            const Inputs& inputs) {
  std::set<std::filesystem::path> names;
  std::vector<LeftOut> unread;
  std::erase_if(passed_over, [&](const LeftOut& each) {
    if (unread_format(each.file) != each.cause || is_general_container(each.file, inputs))
      return false;
    for (std::size_t i = names.empty() ? 0 : files.size(); i < files.size(); ++i)
      names.insert({files[i].path, std::filesystem::path(files[i].path).replace_extension()});
    if (names.contains(std::filesystem::path(each.file).replace_extension())) return false;
    unread.push_back(
        {each.file, fmt::format("cannot read {}: {}", each.file.string(), each.cause)});
    return true;
  });
  return unread;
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
