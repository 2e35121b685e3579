#pragma once

// The stage that takes a chunk's tiles through a chain, in a scratch of a fixed size.

#include <array>
#include <cstddef>
#include <functional>
#include <optional>

#include <planeflow/chunk.hpp>

#include "chain/findings.hpp"
#include "chain/route.hpp"

namespace planeflow::detail {

/// One item of a chunk.
struct TilePiece {
  const TileRoute* route = nullptr;
  std::size_t signal = 0;
  /// Its samples as they are stored.
  const std::byte* samples = nullptr;
  /// The job's, or for small samples its amplified one.
  const Router* router = nullptr;
  SampleSize size = SampleSize::ordinary;
};

/// What a stage takes from `chunk.scratch`, whatever the chunk holds.
struct ScratchSizes {
  std::size_t transform_bytes = 0;
  /// For one batch.
  TileFootprint floats{};
  std::size_t tiles = 1;

  /// On a GPU, for the lists and measurements of each tile of a batch.
  static constexpr std::size_t bytes_per_tile = 192;

  [[nodiscard]] std::size_t bytes(Backend backend) const;
};

struct StageWork {
  const ScratchSizes& sizes;
  /// Null if all planes are whole, and nobody asks what was found.
  Findings* findings = nullptr;
  std::size_t count = 0;
  std::function<TilePiece(std::size_t)> piece{};
  /// The outputs of the pieces follow one another without gaps.
  std::byte* out = nullptr;
};

/// These return early if the job has been cancelled.
void run_stage(const HostChunk& chunk, const StageWork& work);
void run_stage(const CudaChunk& chunk, const StageWork& work);

/// The parts of a stage's scratch that both back ends have.
struct StageBuffers {
  /// Leaves the rest in `scratch`.
  StageBuffers(Span<std::byte>& scratch, const ScratchSizes& sizes);

  /// Where a batch whose output goes to `out` has the values of a level.
  [[nodiscard]] float* values(const Router& router, Purpose purpose, std::size_t level,
                              std::byte* out) const;

  Span<std::byte> transform;
  float* samples;
  std::array<float*, 2> buffers;
};

/// What has to be known of a level's values, for the step after it or to refuse the signal.
template <class Lane>
void measure_level(Lane& lane, const StageWork& work, const TilePiece& piece, std::size_t level) {
  const Router& router = *piece.router;
  const bool judges = work.findings != nullptr && piece.route->purpose == Purpose::output;
  const PeakRule rule = judges ? router.peak_rule(level, piece.size) : PeakRule();
  const bool is_noted = judges && router.has_assumed_floor(level);
  if (piece.route->whole) {
    if (router.needs_extremes(level) || rule.applies() || is_noted) lane.measure(level, rule);
  } else if (router.needs_extremes(level)) {
    const Extremes extremes = work.findings->extremes(piece.signal, level, router);
    refuse_signal(piece.signal, rule.fault(peak_of(extremes)));
    lane.set_extremes(extremes);
  } else {
    if (rule.least > 0 && work.findings->may_underflow(piece.signal, level)) {
      work.findings->add_peak(piece.signal, level, piece.route->outputs, rule,
                              peak_of(lane.extremes(level)));
    }
    if (rule.for_float16 || is_noted) lane.measure(level, {.for_float16 = rule.for_float16});
  }
}

/// Takes the current batch of `lane`, whose first piece this is, through the chain. All pieces of a
/// batch of several are whole planes.
template <class Lane>
void follow_route(Lane& lane, const StageWork& work, const TilePiece& piece) {
  const Router& router = *piece.router;
  const TileRoute& route = *piece.route;
  if (route.purpose == Purpose::moments) return work.findings->add(piece.signal, lane.moments());
  if (router.rounds()) {
    const bool from_pass = router.chain().standardize && route.samples.count < route.length;
    lane.round_samples(from_pass ? std::optional(work.findings->moments(piece.signal))
                                 : std::nullopt);
  }
  // The transform may do the first steps too.
  for (std::size_t level = lane.transform(); level < route.tiles.size(); ++level) {
    const bool last = level + 1 == route.tiles.size();
    if (last && route.purpose == Purpose::extremes) {
      return work.findings->add(piece.signal, level, router, lane.extremes(level));
    }
    measure_level(lane, work, piece, level);
    if (!last) lane.step(level);
  }
  if (router.planes() != dtype_of<float>) lane.convert();
}

}  // namespace planeflow::detail
