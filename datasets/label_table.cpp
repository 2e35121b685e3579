#include "label_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/text.hpp>

#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

std::string loose_stem(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return detail::lower_case(std::filesystem::path(name).stem());
}

void remove_table(const std::filesystem::path& table, std::vector<InputFile>& files) {
  std::erase_if(files, [&](const InputFile& file) {
    std::error_code absent;
    return !file.system && file.path.extension() == table.extension() &&
           std::filesystem::equivalent(file.path, table, absent);
  });
}

}  // namespace

LabelTable::LabelTable(const std::filesystem::path& path, bool labelled_only,
                       std::vector<InputFile>& files, std::vector<LeftOut>& passed_over)
    : name_(path) {
  remove_table(path, files);
  const FileFinder finder(files, path);
  table_ = read_label_rows(path, finder);
  std::vector<const LabelRows::Row*> elsewhere;
  for (std::size_t row = 0; row < table_.rows.size(); ++row) {
    const LabelRows::Row& own = table_.rows[row];
    const std::span<const std::size_t> named = finder.find(own.file);
    if (named.empty()) {
      elsewhere.push_back(&own);
      unmatched_.try_emplace(loose_stem(own.file), row);
    }
    for (const std::size_t position : named) {
      // A name without an extension also fits a recording's notes, which lie beside it.
      const std::filesystem::path &first = files[named[0]].path, &file = files[position].path;
      if (file.parent_path() != first.parent_path()) {
        refuse_data("{}:{}: {:?} may be {} or {}; give more of its path", name_, own.line, own.file,
                    first.string(), file.string());
      }
      assign(row, file);
    }
  }
  if (!labelled_only) return;
  if (!elsewhere.empty()) {
    warnings_.push_back(fmt::format(
        "{}:{}: {:?} is not among the inputs; {} of such files left out", name_, elsewhere[0]->line,
        elsewhere[0]->file.substr(0, 200), counted(elsewhere.size(), "row")));
  }
  std::erase_if(files, [&](const InputFile& file) {
    if (file.fault || row_of_.contains(file.path)) return false;
    passed_over.push_back({file.path, "the table of `labels` does not name it"});
    return true;
  });
}

void LabelTable::assign(std::size_t row, const std::filesystem::path& file) {
  const LabelRows::Row& first = table_.rows[row_of_.try_emplace(file, row).first->second];
  if (first.labels == table_.rows[row].labels) return;
  refuse_data(
      "{}: the lines {} and {} give {} different labels; a file has one row, and `events` takes a "
      "table of parts of files",
      name_, first.line, table_.rows[row].line, file.string());
}

const std::vector<std::string>& LabelTable::of(const InputFile& file) const {
  if (const auto row = row_of_.find(file.path); row != row_of_.end())
    return table_.rows[row->second].labels;
  std::string cause = "`labelled_only` takes only the files that have one";
  if (const auto like = unmatched_.find(loose_stem(file.path)); like != unmatched_.end()) {
    const LabelRows::Row& row = table_.rows[like->second];
    cause = fmt::format("line {} has {:?}, which is not how its path ends", row.line,
                        row.file.substr(0, 200));
  }
  refuse_data("{} has no row in {}; {}", file.path.string(), name_, cause);
}

std::string LabelTable::digest(std::span<const InputFile> files) const {
  std::string all = detail::digest(fmt::format("{}", names()));
  for (const InputFile& file : files) all = detail::digest(fmt::format("{} {}", all, of(file)));
  return all;
}

}  // namespace planeflow::datasets
