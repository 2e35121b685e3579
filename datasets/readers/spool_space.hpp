#pragma once

// Room for spools in temporary files without a name, on a disk if there is one.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>

#include <planeflow/detail/file.hpp>

namespace planeflow::datasets {

/// A spool's bytes lie in `file` from `offset` on.
struct SpoolSpace {
  std::shared_ptr<const detail::File> file;
  std::size_t offset = 0;
};

/// Whether a file of this size would lie on a disk, and leave most of its room to others.
bool disk_has_room(std::size_t bytes);

/// A file for one spool. Messages name `path`, the file that is decoded.
SpoolSpace own_spool_space(const std::filesystem::path& path, std::size_t bytes);

/// Part of a file that many spools share, so that thousands need only a few descriptors. A file
/// goes with its last spool. There is no part once all would take over a quarter of a disk's room.
std::optional<SpoolSpace> shared_spool_space(std::size_t bytes);

/// Whether any spool of this process has such a part.
bool has_shared_spools();

}  // namespace planeflow::datasets
