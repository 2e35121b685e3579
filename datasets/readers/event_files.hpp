#pragma once

// What `Inputs::events` names.

#include <cstddef>
#include <filesystem>
#include <vector>

#include "readers/input_file.hpp"

namespace planeflow::datasets {

/// Annotations, which lie in recordings.
bool events_are_annotations(const Inputs& inputs);
/// A channel of each input.
bool events_are_triggers(const Inputs& inputs);
bool is_trigger(const Reader& reader, std::size_t signal, const Inputs& inputs);

/// Whether it has "{stem}" in it.
bool each_has_own_events(const Inputs& inputs);
/// One path for all inputs, or one for each, or none if there are no events.
std::vector<std::filesystem::path> files_of_events(const Inputs& inputs,
                                                   const std::vector<InputFile>& files);

}  // namespace planeflow::datasets
