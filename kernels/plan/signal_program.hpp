#pragma once

// A chain's links before the transform, rewritten into the form in which they run.

#include <cstddef>
#include <memory>
#include <vector>

#include "chain/built_chain.hpp"
#include "plan/samples.hpp"

namespace planeflow::detail {

/// Some cuts, and the steps that follow them. The cuts' part is first loaded as float32.
struct Segment {
  /// Positions among the chain's signal links.
  std::vector<std::size_t> cuts{};
  Centering centering = Centering::none;
  std::vector<std::shared_ptr<const SignalStep>> steps{};
  /// How many samples reach the transform for each one that reaches the cuts.
  double rate_factor = 1;
};

/// The last segment has no steps, and its parts are what the transform loads.
struct SignalProgram {
  /// With `rounds`, the last segment reads float32 even if no step computes anything.
  SignalProgram(const BuiltChain& built, bool rounds);

  /// Makes the last segment's parts a stage of their own, for a reader that wants them as they
  /// would reach `Standardize`.
  void load_last_parts(bool are_padded);

  [[nodiscard]] bool computes() const { return segments.size() > 1; }

  const BuiltChain* chain;
  std::vector<Segment> segments;
  bool mixes_channels = false;

 private:
  /// Whether the prepared samples lack a constant, which only the transform ignores.
  bool centers_for_transform_ = false;
};

/// Whether a step of the chain changes the samples' values before `Standardize`.
bool computes_samples(const BuiltChain& built);

}  // namespace planeflow::detail
