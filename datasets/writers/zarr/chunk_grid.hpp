#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <planeflow/datasets.hpp>

#include "resume/runs.hpp"

namespace planeflow::datasets {

/// How a Zarr array is cut into chunks, which are numbered in C order. The chunks that hold the
/// same planes are a slab. A plane is made as a whole, so shards and resumed runs deal in slabs.
class ChunkGrid {
 public:
  /// Bytes that follow one another both in the array and in one chunk.
  struct Piece {
    std::size_t chunk;
    std::size_t offset;
    std::size_t bytes;
  };

  /// The first axis counts planes. Throws `std::invalid_argument` unless the chunks fit the shape.
  ChunkGrid(std::vector<std::size_t> shape, std::vector<std::size_t> chunk_shape,
            std::size_t element_bytes);

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  [[nodiscard]] const std::vector<std::size_t>& chunk_shape() const { return chunk_shape_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t chunks() const { return slabs() * chunks_per_slab_; }
  [[nodiscard]] std::size_t slabs() const { return counts_[0]; }
  [[nodiscard]] std::size_t slab_of(std::size_t chunk) const { return chunk / chunks_per_slab_; }
  /// From the first to before the end.
  [[nodiscard]] Runs::value_type planes_of(std::size_t slab) const;
  /// Each shard has a run of slabs, and the runs differ in length by one at most.
  [[nodiscard]] std::size_t shard_of(std::size_t slab, std::size_t shards) const;

  /// Of every chunk as it is stored, with the padding of those at the array's edge.
  [[nodiscard]] std::size_t chunk_bytes() const { return chunk_bytes_; }
  /// Without that padding.
  [[nodiscard]] std::size_t used_bytes(std::size_t chunk) const;
  /// The longest piece that starts at this byte of the array in C order.
  [[nodiscard]] Piece piece_at(std::size_t byte) const;

  /// Of its file, such as "c.3.0.0".
  [[nodiscard]] std::string name(std::size_t chunk) const;
  [[nodiscard]] std::optional<std::size_t> chunk_named(std::string_view name) const;

 private:
  std::vector<std::size_t> shape_;
  std::vector<std::size_t> chunk_shape_;
  std::size_t element_bytes_;
  /// Of the chunks along each axis.
  std::vector<std::size_t> counts_;
  std::size_t chunks_per_slab_ = 1;
  std::size_t chunk_bytes_;
  /// The last axis that has several chunks, or else the first, and the bytes of a step along it.
  std::size_t cut_axis_ = 0;
  std::size_t step_bytes_;
};

}  // namespace planeflow::datasets
