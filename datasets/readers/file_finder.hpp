#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "readers/input_file.hpp"

namespace planeflow::datasets {

/// Finds the inputs that a table names by the end of their paths, with or without the extension.
class FileFinder {
 public:
  FileFinder(std::span<const InputFile> files, const std::filesystem::path& table);

  /// The positions of the files that `text` may mean. Of several, a path from the table's own
  /// folder picks its file.
  [[nodiscard]] std::span<const std::size_t> find(std::string text) const;

 private:
  [[nodiscard]] std::span<const std::size_t> ending_in(std::string ending) const;

  std::filesystem::path folder_;
  /// Each absolute path, spelt backwards and sorted, and the position of its file.
  std::vector<std::string> backwards_;
  std::vector<std::size_t> positions_;
};

}  // namespace planeflow::datasets
