#pragma once

// Where `Inputs::events` puts the windows. docs/events.md gives the rules.

#include <cstddef>
#include <string>
#include <vector>

#include "readers/rules.hpp"

namespace planeflow::datasets {

/// The windows come signal by signal, and in the table's order within one.
struct Events : Epochs {
  /// Stands for what the table says, however it is saved and whichever of its files are inputs.
  /// Resume records store it.
  std::string digest;
  /// How many events give no window because their file ends too soon.
  std::size_t beyond_end = 0;
};

/// Reads `catalog.inputs().events` for a chain that takes the signals under these rates. Throws,
/// with the line, about a row that is not clear.
Events read_events(const Catalog& catalog, const Chain& chain, const Rates& rates);
/// What `read_events` does if the events are annotations, or the name of a trigger channel.
Events read_annotations(const Catalog& catalog, const Chain& chain, const Rates& rates);
Events read_triggers(const Catalog& catalog, const Chain& chain, const Rates& rates);

}  // namespace planeflow::datasets
