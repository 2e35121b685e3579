#pragma once

// Cuts a job into chunks. Pure arithmetic: no memory is touched and no device is asked.

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "plan/bindings.hpp"

namespace planeflow::detail {

/// A run of items.
struct ChunkRange {
  std::size_t number = 0;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// What a chunk needs of one binding, in bytes. A buffer for it holds `padding()`, then
/// `zeros_before`, `bytes` from the store's `offset` on, and `zeros_after`.
struct Window {
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::size_t zeros_before = 0;
  std::size_t zeros_after = 0;
  /// The halo before the chunk's first own element, zeros included.
  std::size_t lead = 0;

  /// Puts the first own element on an aligned address.
  [[nodiscard]] std::size_t padding() const { return round_up(lead, buffer_alignment) - lead; }
  [[nodiscard]] std::size_t data_at() const { return padding() + zeros_before; }
  [[nodiscard]] std::size_t own_at() const { return padding() + lead; }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return round_up(data_at() + bytes + zeros_after, buffer_alignment);
  }
};

struct PlanLimits {
  /// Input plus output that a chunk should have.
  std::size_t chunk_bytes = 0;
  /// Of one device.
  std::size_t lanes = 1;
  std::size_t memory_bytes = std::numeric_limits<std::size_t>::max();
  /// For each binding, whether it takes no lane memory. Empty if all do.
  std::vector<bool> mapped{};
};

/// The bytes that all chunks together take in, and give out.
std::size_t input_bytes(const std::vector<BoundData>& bindings);
std::size_t output_bytes(const std::vector<BoundData>& bindings);

class Plan {
 public:
  /// Keeps references to `job` and `bindings`. Throws if the smallest chunk cannot fit.
  Plan(const JobSpec& job, const std::vector<BoundData>& bindings, std::size_t items,
       PlanLimits limits);

  /// Chunks are computed one from another, so that a plan's size does not grow with the job.
  [[nodiscard]] std::optional<ChunkRange> first_chunk() const;
  [[nodiscard]] std::optional<ChunkRange> chunk_after(const ChunkRange& chunk) const;

  [[nodiscard]] Window window(std::size_t binding, const ChunkRange& chunk) const;
  /// Of a ragged binding's `Layout::table()`.
  [[nodiscard]] Window table_window(std::size_t binding, const ChunkRange& chunk) const;
  /// What the stage sees of a binding whose first own element is at `data`.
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
  /// Whether the chunk may start only when all before it have been drained.
  [[nodiscard]] bool is_at_barrier(const ChunkRange& chunk) const;

 private:
  [[nodiscard]] std::size_t memory(const ChunkRange& chunk) const;
  [[nodiscard]] std::size_t smallest_chunk_memory() const;
  [[nodiscard]] ChunkRange chunk_at(std::size_t number, std::size_t first) const;

  const JobSpec* job_;
  const std::vector<BoundData>* bindings_;
  std::size_t items_;
  PlanLimits limits_;
  bool ragged_;
  std::size_t lanes_ = 1;
  std::size_t lane_limit_ = 0;
  std::size_t chunks_ = 0;
  std::size_t max_count_ = 0;
  std::size_t max_payload_ = 0;
  std::size_t lane_bytes_ = 0;
};

}  // namespace planeflow::detail
