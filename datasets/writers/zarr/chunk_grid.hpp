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
/// same planes, or the same columns of a timeline, are a slab. Those are made as a whole, so shards
/// and resumed runs deal in slabs.
class ChunkGrid {
 public:
  /// Bytes that follow one another both in the array and in one chunk.
  struct Piece {
    std::size_t chunk;
    std::size_t offset;
    std::size_t bytes;
  };

  /// Slabs follow one another along `slab_axis`: that of the planes, which is 0, or that of a
  /// timeline's columns. Throws `std::invalid_argument` unless the chunks fit the shape.
  ChunkGrid(std::vector<std::size_t> shape, std::vector<std::size_t> chunk_shape,
            std::size_t element_bytes, std::size_t slab_axis = 0);

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  [[nodiscard]] const std::vector<std::size_t>& chunk_shape() const { return chunk_shape_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t chunks() const { return slabs() * chunks_per_slab_; }
  [[nodiscard]] std::size_t slab_axis() const { return slab_axis_; }
  [[nodiscard]] std::size_t slabs() const { return counts_[slab_axis_]; }
  [[nodiscard]] std::size_t slab_of(std::size_t chunk) const {
    return chunk / slab_stride_ % slabs();
  }
  /// The number of planes or columns, and those of a slab, from the first to before the end.
  [[nodiscard]] std::size_t extent() const { return shape_[slab_axis_]; }
  [[nodiscard]] Runs::value_type run_of(std::size_t slab) const;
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
  std::size_t slab_axis_;
  /// Of the chunks along each axis.
  std::vector<std::size_t> counts_;
  std::size_t chunks_per_slab_ = 1;
  /// From a chunk to its neighbour in the next slab.
  std::size_t slab_stride_ = 1;
  std::size_t chunk_bytes_;
  /// The last axis that has several chunks, or else the first, and the bytes of a step along it.
  std::size_t cut_axis_ = 0;
  std::size_t step_bytes_;
};

}  // namespace planeflow::datasets
