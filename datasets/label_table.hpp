#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "label_rows.hpp"

namespace planeflow::datasets {

/// The labels that a table gives to the files that it names.
class LabelTable {
 public:
  /// Takes the table itself out of `files`. With `labelled_only`, the files that have no row go to
  /// `passed_over`.
  LabelTable(const std::filesystem::path& path, bool labelled_only, std::vector<InputFile>& files,
             std::vector<LeftOut>& passed_over);

  /// Empty strings if the table has no header.
  [[nodiscard]] const std::vector<std::string>& names() const { return table_.names; }
  /// One for each name. Throws if the file has no row.
  const std::vector<std::string>& of(const InputFile& file) const;  // NOLINT(*-nodiscard)
  /// Differs whenever the labels of these files do.
  [[nodiscard]] std::string digest(std::span<const InputFile> files) const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void assign(std::size_t row, const std::filesystem::path& file);

  std::string name_;
  LabelRows table_;
  /// By the file's path.
  std::unordered_map<std::string, std::size_t> row_of_;
  /// The rows that name no input, by their file's stem in lower case.
  std::unordered_map<std::string, std::size_t> unmatched_;
  std::vector<std::string> warnings_;
};

}  // namespace planeflow::datasets
