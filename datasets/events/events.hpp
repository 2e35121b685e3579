#pragma once

// The table of --events. docs/events.md gives its format.

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/preparation.hpp>

#include "readers/catalog.hpp"

namespace planeflow::datasets {

struct Events {
  /// Signal by signal, and in the table's order within one.
  std::vector<Preparation::Event> windows;
  /// For each of them, an entry for each of `label_names`.
  std::vector<std::vector<std::string>> labels;
  /// Empty texts, if the table has no header.
  std::vector<std::string> label_names;
  /// Stands for what the table says, however it is saved and whichever of its files are inputs.
  std::string digest;
  /// About events that are left out. Empty if there are none.
  std::string warning;
};

/// Reads `catalog.inputs().events`. Throws, with the line, about a row that is not clear.
Events read_events(const Catalog& catalog);
/// What `read_events` does if the events are annotations.
Events read_annotations(const Catalog& catalog);

}  // namespace planeflow::datasets
