#pragma once

#include <string>
#include <vector>

#include "writers/writer.hpp"

namespace planeflow::datasets {

/// The positions in `MetadataFields` that an index has: those that some input states.
std::vector<std::size_t> stated_fields(const Catalog& catalog);

/// A CSV table with each plane's source, row or channel, length, start, labels, name, rate and
/// metadata, and with each file that was skipped.
std::string make_index(const Planes& planes, bool with_names);

/// The chain as TOML, with the files' sample rate if they share one.
std::string make_recipe(const Planes& planes);

/// The positions of the rows and columns as JSON, for each length of signal.
std::string make_axes(const Planes& planes);

/// A PNG contact sheet of up to 16 planes, picked evenly, each with its source, axes and colour
/// bar. A timeline's planes lie one below the other, with dates and gaps.
std::string make_preview(const Planes& planes, const PlaneReader& reader);

}  // namespace planeflow::datasets
