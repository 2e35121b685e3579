#pragma once

// The sizes in which a job crosses the link. Pure arithmetic.

#include <cstddef>
#include <cstdint>

#include "schedule/geometry.hpp"
#include "schedule/ring.hpp"
#include "schedule/routing.hpp"

namespace planeflow::detail {

/// Input plus output of a chunk, where the config leaves that open.
std::size_t automatic_chunk_bytes(const JobState& job, const Routing& routing,
                                  const Geometry& geometry);

struct Sizes {
  /// The most that one slot carries, and that one task copies.
  std::size_t piece_bytes = 0;
  std::size_t part_bytes = 0;
  /// Of each chunk, on its lane. One without any never waits for room there.
  std::size_t weight = 1;
  /// The most chunks in flight, and the bytes of each ring that they can use.
  std::size_t window = 0;
  std::size_t upload_room = 0;
  std::size_t download_room = 0;
  /// How much of each ring it keeps to, however far other jobs have grown that.
  std::size_t upload_reach = SIZE_MAX;
  std::size_t download_reach = SIZE_MAX;
  /// Whether its upload slots stay in the last-level cache.
  bool recycles_slots = false;
  /// Whether its caller has nothing to do but wait, and it is so small that each microsecond
  /// counts.
  bool is_awaited = false;
};

/// Whether a planned job is so small that callbacks would only slow it.
bool is_small(const JobState& job, const Routing& routing, const Geometry& geometry);

/// Whether its steps are timed: only on request where the events would slow it.
bool is_timed(const JobState& job, const Routing& routing, const Geometry& geometry,
              const Config& config);

/// Whether about as much of it goes up the link as comes down.
bool is_balanced(const JobState& job, const Routing& routing);

/// Whether it is a small `run` with so much input to stage that the pool should help its thread.
bool wants_help(const JobState& job, const Routing& routing, const Geometry& geometry);

/// For a planned job. `ring` stands for both.
Sizes choose_sizes(const JobState& job, const Routing& routing, const Geometry& geometry,
                   const Config& config, const Ring& ring);

}  // namespace planeflow::detail
