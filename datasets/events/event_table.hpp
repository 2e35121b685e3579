#pragma once

// The rows of a table of events, before they are matched with the inputs.

#include <filesystem>

#include "events/placement.hpp"

namespace planeflow::datasets {

struct EventTable {
  struct Row : TimedEvent {
    std::size_t line = 0;
    /// Empty if the table has no such column.
    std::string file{};
  };

  std::vector<std::string> label_names;
  /// At least one.
  std::vector<Row> rows;
  /// Whether the events have lengths, and only the name "start" says that they count samples.
  bool is_unit_in_doubt = false;
};

/// What reading a table throws if it is blank, or has only a header.
struct NoEvents : Error {
  explicit NoEvents(const std::string& cause) : Error(Kind::invalid_data, cause) {}
};

/// `unit` is that of positions for which the header states none: "samples", one of time, or empty.
EventTable read_event_table(const std::filesystem::path& path, const std::string& unit);

}  // namespace planeflow::datasets
