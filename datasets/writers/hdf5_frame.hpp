#pragma once

// OUT.h5 holds the planes as one plain stretch of bytes at a fixed place. So ranks write them, and
// a resumed run keeps them, as in a .npy file, and the HDF5 library makes only what lies around.

#include <cstddef>
#include <filesystem>

#include <planeflow/detail/file.hpp>

namespace planeflow::datasets {

class Planes;

/// Where the first plane starts in the file.
constexpr std::size_t hdf5_planes_offset = 4096;
/// The root's attribute by which planeflow knows a file of its own.
constexpr const char* hdf5_version_attribute = "planeflow_format_version";

/// Throws, naming `path`, if the library cannot be had.
void require_hdf5(const std::filesystem::path& path);

/// Writes all but the planes into `file`, which has those and ends with them. `scratch` is made and
/// removed.
void write_hdf5_frame(const Planes& planes, const std::filesystem::path& scratch,
                      const detail::File& file);

}  // namespace planeflow::datasets
