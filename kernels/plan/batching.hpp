#pragma once

// Which spans and tiles a GPU takes in one launch, and which steps it fuses into the transform.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "plan/job_plan.hpp"

namespace planeflow::detail {

/// A tile whose samples are at hand.
struct ReadyTile {
  const TileTask* task = nullptr;
  std::size_t plane = 0;
  LoadWork::Stored samples{};
  /// The job's chain, or for small samples its amplified one.
  const TypedChain* chain = nullptr;
  SampleSize size = SampleSize::ordinary;
  /// It may stand alone for so many whole tiles of a chain that does not round. Their planes follow
  /// one another, and their samples lie `stride` floats apart.
  std::size_t copies = 1;
  std::size_t stride = 0;
};

/// How many of these items, from the first on, go through the steps on the signal together.
std::size_t next_span_batch(std::span<const JobItem> items, const SpanFootprint& room);

/// The planes of a batch's tiles, in a form that a kernel can take: runs of consecutive planes, at
/// even distances. So the same windows of many channels make one batch.
struct PlaneNumbers {
  std::size_t first = 0;
  std::size_t run = SIZE_MAX;
  std::size_t step = 0;

  PLANEFLOW_HOST_DEVICE std::size_t operator[](std::size_t tile) const {
    return first + tile / run * step + tile % run;
  }
};

struct TileBatch {
  std::size_t count = 1;
  /// Of their signals.
  std::size_t longest = 0;
  /// Whether they have one task, and the transform finds their samples evenly spaced.
  bool is_alike = true;
  /// That spacing, in floats.
  std::size_t stride = 0;
  PlaneNumbers planes{};
};

/// The tiles, from the first on, that go through the chain together.
TileBatch next_tile_batch(std::span<const ReadyTile> tiles, const ScratchSizes& room);

struct FusionChoice {
  enum class Kind {
    /// The transform runs by itself.
    separate,
    /// Its kernel applies `Fusion::map`.
    mapped,
    /// Its kernel finds each plane's peak, and the map that needs the peak is a second pass.
    mapped_afterwards,
    /// Its kernel sums the rows for a resize.
    summed,
  };

  Kind kind = Kind::separate;
  /// Whether the kernel finds each plane's peak.
  bool measures = false;
  /// The first level that has still to be measured and passed on.
  std::size_t next_level = 0;
};

/// `rule` is that of level 0. If the job `is_checked`, it wants to know of an assumed floor.
FusionChoice choose_fusion(const TypedChain& chain, const TileTask& task, std::size_t longest,
                           const PeakRule& rule, bool is_checked);

}  // namespace planeflow::detail
