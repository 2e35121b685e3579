#pragma once

#include <filesystem>
#include <vector>

#include "readers/event_files.hpp"

namespace planeflow::datasets {

/// The files that the paths stand for, each folder's sorted by path, and none of them opened.
/// `passed_over` gets what is hidden, of another kind, or left out by a pattern.
///
/// `written` are paths that the run writes. One that lies among the inputs is left out if it can be
/// an earlier run's output, and is refused if it holds signals.
std::vector<InputFile> find_inputs(const Inputs& inputs,
                                   const std::vector<std::filesystem::path>& written,
                                   std::vector<LeftOut>& passed_over);

}  // namespace planeflow::datasets
