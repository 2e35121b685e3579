#pragma once

// The items of a job that runs a chain: whole planes, or the tiles of those that are too large.

#include <cstddef>
#include <unordered_map>
#include <vector>

#include <planeflow/any_binding.hpp>
#include <planeflow/job_options.hpp>

#include "chain/stage.hpp"
#include "chain/tiling.hpp"

namespace planeflow::detail {

class JobPlan {
 public:
  struct Item {
    const TileRoute* route = nullptr;
    std::size_t signal = 0;
  };

  /// With all planes whole. Throws a `SignalError` if a signal does not suit the chain.
  JobPlan(const Router& router, Lengths signals);
  JobPlan(const JobPlan&) = delete;
  JobPlan& operator=(const JobPlan&) = delete;

  [[nodiscard]] const Lengths& signals() const { return signals_; }
  [[nodiscard]] const Lengths& planes() const { return planes_; }
  [[nodiscard]] const Shape& shape(std::size_t signal) const {
    return of_length_.at(signals_[signal]).whole.tiles.back().plane;
  }

  /// Sizes the scratch for whole planes, of which it takes about `allowance` bytes if it can.
  void keep_whole(Backend backend, std::size_t allowance);
  /// Cuts planes into tiles where that is needed or quicker, sizes the scratch, and tells
  /// `options` that and where chunks have to end. If the job `amplifies`, any route may have to
  /// round its samples.
  void fit(TilingContext context, bool amplifies, JobOptions& options);

  [[nodiscard]] const ScratchSizes& scratch() const { return scratch_; }
  [[nodiscard]] bool tiled() const { return tiled_; }
  [[nodiscard]] std::size_t count() const { return tiled_ ? items_.size() : signals_.count(); }
  Item operator[](std::size_t item) const {
    return items_.empty() ? Item{&of_length_.begin()->second.whole, item} : items_[item];
  }

  /// By all of a signal's routes together.
  [[nodiscard]] std::size_t samples_read(std::size_t signal) const {
    const OfLength& each = of_length_.at(signals_[signal]);
    return each.tiles.empty() ? signals_[signal] : each.samples_of_tiles;
  }

  /// For each item of a tiled job.
  [[nodiscard]] std::vector<Region> sample_regions() const;
  [[nodiscard]] std::vector<Region> plane_regions() const;

 private:
  struct OfLength {
    TileRoute whole;
    /// Empty if the plane stays whole.
    std::vector<TileRoute> tiles{};
    std::size_t samples_of_tiles = 0;
    std::size_t signals = 0;
  };

  void sum_rows(Backend backend);
  void size_transform_scratch(Backend backend, std::size_t allowance);
  void size_buffers(Backend backend, std::size_t allowance);
  void list_items();
  void place_breaks(double most_cost, JobOptions& options) const;

  const Router* router_;
  Lengths signals_;
  Lengths planes_;
  std::unordered_map<std::size_t, OfLength> of_length_;
  /// Empty if all are whole planes of one length.
  std::vector<Item> items_;
  bool tiled_ = false;
  ScratchSizes scratch_;
};

}  // namespace planeflow::detail
