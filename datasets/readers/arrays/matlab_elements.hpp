#pragma once

// What matio does not check in a file of versions 5 to 7. It takes a file that is cut for one with
// fewer variables, ignores checksums, and reads on past an array that is shorter than its shape.

#include <cstddef>
#include <vector>

#include <planeflow/detail/file.hpp>

namespace planeflow::datasets {

/// Where each variable starts. Throws if the file ends within one.
std::vector<std::size_t> matlab_offsets(const detail::File& file);

/// Throws if the variable fails its checksum, or an array in it has fewer numbers than its shape.
void require_sound_variable(const detail::File& file, std::size_t offset);

}  // namespace planeflow::datasets
