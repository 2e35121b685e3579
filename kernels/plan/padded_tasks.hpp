#pragma once

// Tells the steps that ask for it how much of a plane is made of its signal's padding.

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "plan/plane_index.hpp"
#include "plan/typed_chain.hpp"

namespace planeflow::detail {

class PaddedTasks {
 public:
  /// The tasks of one of the index's planes: `tasks` itself, or a copy with `Tile::padding` that
  /// lives as long as this object.
  std::span<const TileTask> of(const TypedChain& chain, std::span<const TileTask> tasks,
                               const PlaneIndex& index, std::size_t plane);

 private:
  /// By the first of the unpadded tasks, and the samples of padding.
  std::map<std::pair<const TileTask*, std::size_t>, std::vector<TileTask>> copies_;
  std::vector<View> views_;
};

}  // namespace planeflow::detail
