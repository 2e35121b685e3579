#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/piece.hpp"
#include "schedule/routing.hpp"

namespace planeflow::detail {

/// What a chunk needs on a GPU: its buffers, and the copies into and out of them.
struct Manifest {
  /// An array on the device.
  struct Buffer {
    /// What it needs of the lane's memory; 0 if it lies elsewhere.
    std::size_t bytes = 0;
    std::byte* data = nullptr;
  };

  /// Buffer `i` holds binding `i`. These are its further ones.
  struct Argument {
    /// Of the first own element, and of that item's entry in the table.
    std::size_t own_at = 0;
    std::size_t table_at = 0;
    /// Of columns that are used where they lie, in elements. Else 0.
    std::size_t pitch = 0;
    std::optional<std::size_t> table{};
    std::optional<std::size_t> samples{};
    std::optional<std::size_t> count{};
    std::optional<std::size_t> total{};
  };

  struct Zeros {
    std::size_t buffer = 0;
    std::size_t at = 0;
    std::size_t bytes = 0;
  };

  /// No slot carries more than `piece_bytes`.
  Manifest(const JobState& job_state, const Routing& routing, std::size_t piece_bytes,
           const ChunkRange& chunk);

  /// Adds the downloads of an `append`, whose count has landed. Called in chunk order.
  void add_appended(const Piece& count);

  const JobState* const state;
  const ChunkRange range;
  /// The device to which it also carries the job's constants.
  std::optional<std::size_t> carries_to;

  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  std::vector<Zeros> zeros;
  std::vector<Piece> uploads;
  /// Tasks refer to them while more are added.
  std::deque<Piece> downloads;

 private:
  std::size_t add_buffer(std::size_t bytes);
  template <class Pieces>
  void add_pieces(Pieces& pieces, Piece whole) const;
  void add_items(std::size_t binding);
  void add_windows(std::size_t binding);
  void add_columns(std::size_t binding);
  /// Copies the parts of `columns` that the matrix has, each straight into its place in the rows.
  void add_columns_around_edges(std::size_t binding, const ColumnRange& columns,
                                const Slice& slice);
  void add_edges(std::size_t binding, const Slice& slice);
  void add_partial_result(std::size_t binding);
  void add_total(std::size_t binding);
  /// Where this slice of `store` lies packed on the job's own GPU; or else null, after its uploads
  /// into `buffer` have been added.
  std::byte* add_input(std::size_t binding, Store& store, const Slice& slice, std::size_t buffer);

  const Routing* routing_;
  std::size_t piece_bytes_;
  /// The stores that hold this chunk's columns alone.
  std::vector<std::unique_ptr<Store>> column_stores_;
};

}  // namespace planeflow::detail
