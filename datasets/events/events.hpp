#pragma once

// Where `Inputs::events` puts the windows. docs/events.md gives the rules.

#include <cstddef>
#include <string>
#include <vector>

#include <planeflow/chain.hpp>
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
  /// Resume records store it.
  std::string digest;
  /// About events that are left out. Empty if there are none.
  std::string warning;
  /// How many of those give no window because their file ends too soon.
  std::size_t beyond_end = 0;
};

/// Reads `catalog.inputs().events` for a chain with a `Window`. Throws, with the line, about a row
/// that is not clear.
Events read_events(const Catalog& catalog, const Chain& chain);
/// What `read_events` does if the events are annotations, or the name of a trigger channel.
Events read_annotations(const Catalog& catalog, const Chain& chain);
Events read_triggers(const Catalog& catalog, const Chain& chain);

}  // namespace planeflow::datasets
