#pragma once

// The rows of a table of events, before they are matched with the inputs.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <planeflow/parameter.hpp>

namespace planeflow::datasets {

struct EventTable {
  struct Row {
    std::size_t line = 0;
    Duration start{};
    /// Empty if the table has no such column.
    std::string file{};
    std::optional<std::size_t> signal{};
    std::vector<std::string> labels{};
  };

  std::vector<std::string> label_names;
  /// At least one.
  std::vector<Row> rows;
};

EventTable read_event_table(const std::filesystem::path& path);

}  // namespace planeflow::datasets
