#pragma once

// A tile's way through the transform and the steps after it. Level 0 is the transform's plane, and
// level n is the plane after n steps.

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <planeflow/dtype.hpp>

#include "chain/built_chain.hpp"
#include "plan/faults.hpp"
#include "plan/samples.hpp"
#include "steps/fusion.hpp"

namespace planeflow::detail {

/// What a tile is computed for. All but the last are passes over a plane that is made in several
/// tiles, and write no output. A `part` is some of the terms of a column that is a mean.
enum class Purpose { moments, part, extremes, output };

/// The tile of each level that one tile of the last level needs, and its samples.
struct TileTask {
  Purpose purpose = Purpose::output;
  std::size_t length = 0;
  Interval samples{};
  /// One for each level up to the one that is wanted. None for `Purpose::moments`.
  std::vector<Tile> tiles{};
  /// Whether this is the only task of its plane.
  bool whole = false;
  /// Whether the transform sums its rows for a resize. The tiles before that are then `RowSums`.
  bool summed = false;
  /// How many tasks write the plane, if this is one of them.
  std::size_t outputs = 1;
  /// For `Purpose::part`, what runs in place of the chain's transform.
  std::shared_ptr<const Transform> part{};
  /// Not 0 if level 0 is a sum of parts. A task and its parts have the same number.
  std::size_t sum_number = 0;

  [[nodiscard]] bool is_made_from_parts() const { return sum_number != 0 && !part; }
};

/// Throws if a link asks for `part` of an axis of this size.
void require_inside(const Interval& part, std::size_t size, const char* what);

/// What the host has seen of a signal's samples.
enum class SampleSize {
  ordinary,
  /// Not 0, and so small that the plane may underflow.
  small,
  /// They are in a GPU's memory.
  unknown,
};

/// The float32 values that a task keeps in scratch: its rounded samples, and what lies in each of
/// the two buffers that the links write by turns.
struct TileFootprint {
  std::size_t samples = 0;
  std::array<std::size_t, 2> buffers{};

  [[nodiscard]] std::size_t total() const { return samples + buffers[0] + buffers[1]; }
  [[nodiscard]] bool fits(const TileFootprint& room) const;
  void add(const TileFootprint& other, std::size_t times = 1);
  void raise_to(const TileFootprint& other);
};

/// The links from `Standardize` on, between two element types.
class TypedChain {
 public:
  /// Throws if signals or planes cannot have these types. If it `gathers`, the samples of a tile
  /// are always copied first, since they may be padded or may lie anywhere.
  TypedChain(const Chain& chain, DType signals, DType planes, bool gathers = false);

  [[nodiscard]] const BuiltChain& built() const { return *built_; }
  [[nodiscard]] DType signals() const { return signals_; }
  [[nodiscard]] DType planes() const { return planes_; }
  [[nodiscard]] const Transform& transform(const TileTask& task) const {
    return task.part ? *task.part : *built_->transform;
  }
  /// The level of the finished plane.
  [[nodiscard]] std::size_t last() const { return built_->steps.size(); }

  /// Whether the transform cannot take the samples as they are stored.
  [[nodiscard]] bool rounds() const {
    return gathers_ || rounding_.standardizes || rounding_.gain != 1 ||
           number_type(signals_) != dtype_of<float>;
  }
  [[nodiscard]] const Rounding& rounding() const { return rounding_; }
  /// The largest magnitude that a sample may have when it reaches the transform.
  [[nodiscard]] float largest_sample() const {
    return std::min(sample_limit, built_->transform->largest_sample());
  }
  [[nodiscard]] const Symmetry& symmetry() const { return symmetry_; }
  /// The same chain for small samples, if its first step is decibels with a relative floor. The
  /// samples get a gain, which the decibels then take away.
  [[nodiscard]] std::optional<TypedChain> amplified() const;
  /// What the values of a level are multiplied by on that account.
  [[nodiscard]] double gain_at(std::size_t level) const;

  /// Of the step after this level, or null.
  [[nodiscard]] const DecibelScale* decibels(std::size_t level) const {
    return level < last() ? decibels_[level] : nullptr;
  }
  /// Whether the job has to know its peak at this level, to tell that a floor has flattened it.
  [[nodiscard]] bool has_assumed_floor(std::size_t level) const {
    return decibels(level) != nullptr &&
           decibels(level)->floor_kind == DecibelScale::Floor::assumed;
  }
  [[nodiscard]] PeakRule peak_rule(std::size_t level, SampleSize size) const;
  /// The floats that a task's samples are to the transform.
  [[nodiscard]] std::size_t floats(const TileTask& task) const {
    return task.samples.count * parts_of(signals_) * (rounding_.keeps_remainders ? 2 : 1);
  }
  /// Whether what follows this level needs the whole plane's extremes there.
  [[nodiscard]] bool needs_extremes(std::size_t level) const;
  /// The levels whose extremes take a pass. The others' follow from those of an earlier level.
  [[nodiscard]] const std::vector<std::size_t>& measured_levels() const { return measured_; }

  /// The task of a tile of `level`. `shapes` are the chain's for this length.
  [[nodiscard]] TileTask trace(Purpose purpose, std::size_t length,
                               const std::vector<Shape>& shapes, std::size_t level,
                               const Tile& tile) const;
  [[nodiscard]] TileTask whole(std::size_t length) const;
  [[nodiscard]] bool needs_padding() const { return needs_padding_; }
  /// Sets `Tile::padding`, for a signal whose last `samples` are padding.
  void mark_padding(TileTask& task, std::size_t samples) const;

  /// The transform, if it does the steps of `fusion()` on a GPU for signals up to this length.
  [[nodiscard]] const FusingTransform* fusing(std::size_t length) const;
  /// Whether the transform is a sum over samples, so that NaN in them reaches its plane by itself.
  [[nodiscard]] bool keeps_nan() const { return built_->transform->fusing() != nullptr; }
  [[nodiscard]] const Fusion& fusion() const { return fusion_; }
  /// Makes a whole task on a GPU a summed one, if it can be.
  void sum_rows(TileTask& whole) const;

  static constexpr std::size_t in_output = 2;
  /// Where a level's values lie: in buffer 0 or 1, or `in_output`.
  [[nodiscard]] std::size_t place(Purpose purpose, std::size_t level) const;
  [[nodiscard]] TileFootprint footprint(const TileTask& task) const;
  /// All the memory that it touches, stored samples and output included.
  [[nodiscard]] double bytes(const TileTask& task) const;
  [[nodiscard]] double cost(const TileTask& task) const;

 private:
  Chain owner_;
  /// In place of the owner's, in a chain that is `amplified` or keeps remainders.
  std::shared_ptr<const BuiltChain> changed_;
  const BuiltChain* built_;
  DType signals_;
  DType planes_;
  bool gathers_;
  bool needs_padding_ = false;
  /// For each level, how many steps up to it need memory of their own.
  std::vector<std::size_t> moves_;
  std::vector<std::size_t> measured_;
  Fusion fusion_;
  Symmetry symmetry_;
  Rounding rounding_;
  std::vector<const DecibelScale*> decibels_;
};

}  // namespace planeflow::detail
