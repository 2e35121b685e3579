#pragma once

#include <cstddef>

#include <planeflow/detail/sizes.hpp>

#include "base/cache_size.hpp"
#include "plan/plan.hpp"

namespace planeflow::detail {

/// Sizes that measurements chose, and that no config sets.
struct Geometry {
  std::size_t largest_slot = 16 * MiB;
  /// Page faults bound a job into fresh memory, so its slots queue for the drain. A short queue is
  /// still cached when its turn comes. It holds this much for each thread, and eight slots or more.
  std::size_t fresh_queue = 4 * MiB;
  std::size_t fresh_slot = 8 * MiB;
  /// Filling a slot that is still cached is much quicker. A job that counts on that copies in parts
  /// of this size, with eight to a slot, and a ring has three for each thread.
  std::size_t cached_part = MiB;
  std::size_t cache = shared_cache_bytes();
  /// Of an automatic chunk.
  std::size_t smallest_chunk = 2 * MiB;
  /// Half of this if one direction is staged, and a quarter if both are: their slots then stay
  /// cached.
  std::size_t largest_chunk = 64 * MiB;
  /// Of a job that lies on the device, where a chunk only adds launches.
  std::size_t device_chunk = GiB;
  /// From here on, the partial results of an `accumulate` are combined on the GPU.
  std::size_t smallest_total = large_partial_bytes;
  /// A job of so few chunks up to this size is polled for. Under `run` it crosses in pieces of at
  /// least `small_piece`.
  std::size_t largest_small_job = 4 * MiB;
  std::size_t most_small_chunks = 4;
  std::size_t small_piece = 128 * KiB;
  /// One thread would take longer to stage this much of its input than others take to wake.
  std::size_t smallest_helped_input = 1536 * KiB;
  /// Of a job on pinned memory. Up to here, the events that time it would cost too large a share.
  std::size_t largest_untimed_job = 128 * MiB;

  /// A lane takes chunks while their weight is below this: two large ones, or eight small ones,
  /// which keep it busy for as long as a callback takes.
  std::size_t lane_depth = 8;
};

}  // namespace planeflow::detail
