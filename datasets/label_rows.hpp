#pragma once

// The rows of a table of labels, before they are matched with the inputs.

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "readers/file_finder.hpp"

namespace planeflow::datasets {

struct LabelRows {
  struct Row {
    std::size_t line = 0;
    std::string file{};
    /// One for each name.
    std::vector<std::string> labels{};
  };

  /// Empty strings if the table has no header.
  std::vector<std::string> names;
  std::vector<Row> rows;
};

/// Reads a text table or JSON Lines. Any cell may hold any text, so the cells that name inputs show
/// the separator, and the column of files unless the header does. Throws if no row names an input.
LabelRows read_label_rows(const std::filesystem::path& path, const FileFinder& inputs);

}  // namespace planeflow::datasets
