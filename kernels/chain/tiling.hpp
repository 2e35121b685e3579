#pragma once

// Decides whether a plane is made whole, and if not, in which tiles and passes.

#include <cstddef>
#include <optional>
#include <vector>

#include "chain/route.hpp"

namespace planeflow::detail {

/// A route's memory, as `Router::bytes` counts it, and its arithmetic.
struct Effort {
  double bytes = 0;
  double cost = 0;

  [[nodiscard]] bool within(const Effort& limit) const {
    return bytes <= limit.bytes && cost <= limit.cost;
  }
};

struct TileLimits {
  /// A plane up to this stays whole. The second is for one that would else need further passes.
  Effort whole;
  Effort whole_instead_of_passes;
  /// What a tile grows to, and what it is shrunk to if the transform's grain is larger.
  Effort target;
  Effort most;
  /// The bytes to which a tile may be widened, so that its rows make fewer writes.
  double widened = 0;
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
  /// Of the job, with all planes whole.
  std::size_t planes = 0;
  double bytes = 0;
};

TileLimits tile_limits(const TilingContext& context);

/// The routes that make the plane of `whole`, pass after pass. None if it stays whole.
std::vector<TileRoute> cut_into_tiles(const Router& router, const TileRoute& whole,
                                      const TileLimits& limits);

}  // namespace planeflow::detail
