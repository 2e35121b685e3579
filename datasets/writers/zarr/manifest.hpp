#pragma once

#include <string>
#include <string_view>

#include "planes.hpp"
#include "resume/record.hpp"
#include "writers/zarr/chunk_grid.hpp"

namespace planeflow::datasets {

/// Of the layout that docs/zarr.md describes.
constexpr int zarr_layout_version = 1;

/// Which job a Zarr store is for, and how its planes are cut into chunks. It is a store's first
/// file, and all that its shards have to agree on.
struct Manifest {
  Record record;
  ChunkGrid grid;

  /// Chooses the chunks. Throws if the planes' shapes differ.
  static Manifest of(const Planes& planes);

  [[nodiscard]] std::string text() const;
  /// Throws `std::invalid_argument` with the cause.
  static Manifest parse(std::string_view text);
};

}  // namespace planeflow::datasets
