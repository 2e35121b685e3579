#pragma once

#include <string>

#include "cli/outputs/destination.hpp"

namespace planeflow::cli {

/// A CSV table with each plane's source, row or channel, length and labels.
std::string make_index(const Task& task, bool with_names);

/// A PNG contact sheet of up to 16 planes, picked evenly, each on its own scale.
std::string make_preview(const Task& task, const Destination& planes);

}  // namespace planeflow::cli
