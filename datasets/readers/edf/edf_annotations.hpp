#pragma once

#include <filesystem>
#include <vector>

#include "readers/reader.hpp"

namespace planeflow::datasets {

/// Of an EDF+ or BDF+ file, in the file's order. It takes a pass over the file.
std::vector<Annotation> read_edf_annotations(const std::filesystem::path& path);

}  // namespace planeflow::datasets
