#pragma once

// planeflow signs the header of each .npy file of planes, so that it knows even a copy. The
// signature is only a number of spaces before the closing brace, so the file is an ordinary one to
// any reader.

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include <planeflow/detail/file.hpp>
#include <planeflow/dtype.hpp>

namespace planeflow::datasets {

/// It has the size that `detail::NpyWriter` counts on.
void write_signed_header(const detail::File& file, DType dtype,
                         const std::vector<std::size_t>& shape);

/// Whether a file that starts with these bytes has such a header.
bool has_signed_header(std::string_view start);

/// Of the array in a .npy file. Empty if it cannot be read.
std::vector<std::size_t> stored_shape(const std::filesystem::path& path);

}  // namespace planeflow::datasets
