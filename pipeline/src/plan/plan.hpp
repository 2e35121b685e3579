#pragma once

// Cuts a job into chunks. Pure arithmetic: no memory is touched and no device is asked.

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "plan/bindings.hpp"
#include "plan/columns.hpp"

namespace planeflow::detail {

/// A run of items.
struct ChunkRange {
  std::size_t number = 0;
  std::size_t first = 0;
  std::size_t count = 0;
  /// The job's items, as far as they were known when the chunk was cut.
  std::size_t job_items = 0;
};

/// What a chunk needs of one binding, in bytes. A buffer for it holds `padding()`, then
/// `edge_before`, `bytes` from the store's `offset` on, and `edge_after`. Of columns it
/// holds as many bytes, but row by row, and `lead` is that of one row.
struct Slice {
  std::size_t offset = 0;
  std::size_t bytes = 0;
  /// The halo beyond the job's ends.
  std::size_t edge_before = 0;
  std::size_t edge_after = 0;
  /// The halo before the chunk's first own element, the edge included.
  std::size_t lead = 0;

  [[nodiscard]] bool has_edge() const { return edge_before + edge_after > 0; }
  [[nodiscard]] std::size_t bytes_with_edges() const { return edge_before + bytes + edge_after; }
  /// Puts the first own element on an aligned address.
  [[nodiscard]] std::size_t padding() const { return round_up(lead, buffer_alignment) - lead; }
  [[nodiscard]] std::size_t data_at() const { return padding() + edge_before; }
  [[nodiscard]] std::size_t own_at() const { return padding() + lead; }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return round_up(data_at() + bytes + edge_after, buffer_alignment);
  }
};

struct PlanLimits {
  /// Input plus output that a chunk should have.
  std::size_t chunk_bytes = 0;
  /// Of one device.
  std::size_t lanes = 1;
  std::size_t memory_bytes = std::numeric_limits<std::size_t>::max();
  /// For each binding, whether it takes no lane memory. Empty if all do.
  std::vector<bool> in_place{};
};

/// Smaller partial results go to the host, whatever combines them.
constexpr std::size_t large_partial_bytes = 256 * KiB;

/// Of one chunk's partial results.
std::size_t partial_bytes(const std::vector<BoundData>& bindings);

/// The bytes that each chunk moves besides its own items: halos and partial results. Each row of
/// columns also counts, for what a copy loses on it.
std::size_t overhead_bytes(const std::vector<BoundData>& bindings);

class ChunkPlan {
 public:
  /// Keeps references to `options` and `bindings`. Throws if the smallest chunk cannot fit.
  ChunkPlan(const JobOptions& options, const std::vector<BoundData>& bindings, std::size_t items,
            PlanLimits limits);

  /// The chunk after `previous`, or the first after `ChunkRange{}`, if `items` are there so far
  /// and more may come unless they are `all`. So a plan's size does not grow with the job.
  [[nodiscard]] std::optional<ChunkRange> chunk_after(const ChunkRange& previous, std::size_t items,
                                                      bool all = true) const;
  [[nodiscard]] bool has_barriers() const { return !options_->barriers.empty(); }
  /// Whether the chunk may start only when all before it have been drained.
  [[nodiscard]] bool is_at_barrier(const ChunkRange& chunk) const;

  /// Of an `append`, all the room that it may need. Of an `accumulate`, this chunk's partial
  /// result.
  [[nodiscard]] Slice slice(std::size_t binding, const ChunkRange& chunk) const;
  /// Of a ragged binding's `Layout::table()`, or of the starts of windows.
  [[nodiscard]] Slice table_slice(std::size_t binding, const ChunkRange& chunk) const;
  /// Of the samples from which a chunk's windows are cut.
  [[nodiscard]] Slice sample_slice(std::size_t binding, const ChunkRange& chunk) const;
  /// The columns that a chunk needs, with their halo.
  [[nodiscard]] ColumnRange columns(std::size_t binding, const ChunkRange& chunk) const;
  /// What the stage sees of a binding whose first own element is at `data`. Columns are packed.
  [[nodiscard]] RawItems items(std::size_t binding, const ChunkRange& chunk, void* data) const;
  /// Input plus output, without halos.
  [[nodiscard]] std::size_t payload(const ChunkRange& chunk) const;

  [[nodiscard]] std::size_t chunks() const { return chunks_; }
  [[nodiscard]] std::size_t max_count() const { return max_count_; }
  [[nodiscard]] std::size_t max_payload() const { return max_payload_; }
  /// Buffers and declared scratch of the largest chunk.
  [[nodiscard]] std::size_t lane_bytes() const { return lane_bytes_; }
  /// Fewer than asked for, where only so many chunks fit the memory at once.
  [[nodiscard]] std::size_t lanes() const { return lanes_; }

 private:
  [[nodiscard]] std::size_t memory(const ChunkRange& chunk) const;
  [[nodiscard]] std::size_t smallest_chunk_memory(std::size_t items) const;

  const JobOptions* options_;
  const std::vector<BoundData>* bindings_;
  PlanLimits limits_;
  /// Whether any two runs of as many items have the same size.
  bool even_;
  /// Whether all chunks but the last are alike.
  bool equal_chunks_;
  /// A chunk holds a multiple of so many times `multiple_of`, where there is a choice.
  std::size_t preferred_units_ = 1;
  std::size_t lanes_ = 1;
  std::size_t lane_limit_ = 0;
  std::size_t chunks_ = 0;
  std::size_t max_count_ = 0;
  std::size_t max_payload_ = 0;
  std::size_t lane_bytes_ = 0;
};

}  // namespace planeflow::detail
