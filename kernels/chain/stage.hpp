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
  const Router& router;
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

/// Takes the current batch of `lane`, whose first piece this is, through the chain. All pieces of a
/// batch of several are whole planes.
template <class Lane>
void follow_route(Lane& lane, const StageWork& work, const TilePiece& piece) {
  const Router& router = work.router;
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
      return work.findings->add(piece.signal, level, lane.extremes(level));
    }
    if (router.needs_extremes(level) && !route.whole) {
      lane.set_extremes(work.findings->extremes(piece.signal, level));
    } else if (router.needs_extremes(level)) {
      lane.measure(level, false);
    } else if (last && router.planes() == dtype_of<Float16> && work.findings != nullptr) {
      lane.measure(level, true);
    }
    if (!last) lane.step(level);
  }
  if (router.planes() != dtype_of<float>) lane.convert();
}

}  // namespace planeflow::detail
