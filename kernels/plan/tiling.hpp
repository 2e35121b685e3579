#pragma once

// Decides whether a plane is made whole, and if not, in which tiles and passes.

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "plan/typed_chain.hpp"

namespace planeflow::detail {

/// A task's memory, as `TypedChain::bytes` counts it, and its arithmetic.
struct Workload {
  double bytes = 0;
  double cost = 0;

  [[nodiscard]] bool within(const Workload& limit) const {
    return bytes <= limit.bytes && cost <= limit.cost;
  }
};

struct TileLimits {
  /// A plane up to this stays whole. The second is for one that would else need further passes.
  Workload whole;
  Workload whole_instead_of_passes;
  /// What a tile grows to, and what it is shrunk to if the transform's grain is larger.
  Workload target;
  Workload most;
  /// The bytes to which a tile may be widened, so that its rows make fewer writes.
  double widened = 0;
  /// The bytes to which a span of samples may grow, so that it shares little with its neighbours.
  double span = 0;
};

/// What the limits follow from.
struct TilingContext {
  Backend backend = Backend::host;
  std::size_t lanes = 1;
  std::optional<std::size_t> chunk_size{};
  /// The memory that a lane on a GPU has for its tiles.
  std::size_t room = 0;
  /// Whether each row of a tile is written by itself, unless the tile is as wide as its plane.
  bool writes_to_sink = false;
  /// Whether signals and planes are both in the GPU's memory, so that nothing crosses the link.
  bool stays_on_device = false;
  /// Of the job, with all planes whole.
  std::size_t planes = 0;
  double bytes = 0;
  /// Whether the stored bytes of a signal hold those of a later one too, so that one span should
  /// serve both. Empty if none do.
  std::function<bool(std::size_t signal, std::size_t later)> are_interleaved{};
  /// Whether a chunk may hold tiles of several spans, since each chunk takes long to decode.
  bool joins_tiles = false;
};

TileLimits tile_limits(const TilingContext& context);

/// The tasks that make the plane of `whole`, pass after pass. None if it stays whole.
std::vector<TileTask> cut_into_tiles(const TypedChain& chain, const TileTask& whole,
                                     const TileLimits& limits);

}  // namespace planeflow::detail
