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
  /// Of each chunk, on its lane.
  std::size_t weight = 1;
  /// The most chunks in flight, and the bytes of each ring that they can use.
  std::size_t window = 0;
  std::size_t upload_room = 0;
  std::size_t download_room = 0;
  /// How much of the download ring it keeps to, however far other jobs have grown that.
  std::size_t download_reach = SIZE_MAX;
};

/// Whether a planned job is one chunk so small that callbacks would only slow it.
bool is_small(const JobState& job, const Routing& routing, const Geometry& geometry);

/// Whether it is also a `run` with so much input to stage that the pool should help its thread.
bool wants_help(const JobState& job, const Routing& routing, const Geometry& geometry);

/// For a planned job. `ring` stands for both.
Sizes choose_sizes(const JobState& job, const Routing& routing, const Geometry& geometry,
                   const Config& config, const Ring& ring);

}  // namespace planeflow::detail
