#pragma once

#include <string>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// A CSV table with each plane's source, row or channel, length and labels.
std::string make_index(const Planes& planes, bool with_names);

/// A PNG contact sheet of up to 16 planes, picked evenly, each on its own scale.
std::string make_preview(const Planes& planes, const Writer& writer);

}  // namespace planeflow::datasets
