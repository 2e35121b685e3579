#pragma once

// A span is a stretch of some channels of one recording. It is read once, goes through the steps on
// the signal once, and then serves all tiles and windows that lie within it.

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "plan/plane_index.hpp"

namespace planeflow::detail {

/// A span's way through one segment of its program.
struct SpanStage {
  /// From the result of the stage before, or from the stored samples.
  ViewRead read{};
  /// The loaded tile, and the tile after each step.
  std::vector<Tile> tiles{};
  /// If an earlier pass has found the means to subtract: the key of the first row's moments.
  std::optional<std::size_t> moments{};
};

/// The memory that a span's stages need.
struct SpanFootprint {
  /// In floats. The loads and the steps write these two buffers by turns.
  std::array<std::size_t, 2> buffers{};
  std::size_t step_bytes = 0;

  [[nodiscard]] std::size_t bytes() const {
    return (buffers[0] + buffers[1]) * sizeof(float) + step_bytes;
  }
  [[nodiscard]] bool fits(const SpanFootprint& room) const {
    return buffers[0] <= room.buffers[0] && buffers[1] <= room.buffers[1] &&
           step_bytes <= room.step_bytes;
  }
  void add(const SpanFootprint& other);
  void raise_to(const SpanFootprint& other);
};

struct SignalSpan {
  const SignalProgram* program = nullptr;
  /// The signals, and the samples that are read of each.
  Interval channels{};
  Interval stored{};
  std::vector<SpanStage> stages{};
  /// The span is part of a pass: its last stage loads nothing, and only adds to its `moments`.
  bool only_measures = false;
  /// The last tile is the job's output as it stands, and is written there.
  bool writes_output = false;

  /// The samples of each row that the last stage gives.
  [[nodiscard]] Interval prepared() const {
    return stages.empty() ? stored : stages.back().tiles.back().columns;
  }
  /// How a stage rounds samples that are stored in this type.
  [[nodiscard]] Rounding rounding(std::size_t stage, DType stored_type) const;
  /// Whether the first step can read the stored samples where they lie.
  [[nodiscard]] bool skips_first_load(DType stored_type) const;
  [[nodiscard]] SpanFootprint footprint(Backend backend, DType stored_type) const;
  /// In operations.
  [[nodiscard]] double cost() const;
};

/// Works out the spans of the planes that share a recording and all views but the last.
class SpanTracer {
 public:
  struct Options {
    /// Up to so many values, a span holds all of a signal whose mean it needs. Beyond that,
    /// `find_mean` is called.
    std::size_t most_for_a_mean = SIZE_MAX;
    /// Arranges for `mean_spans(stage)` to run first, and returns the key that they were given.
    std::function<std::size_t(std::size_t stage)> find_mean{};
  };

  /// `views` must outlive this.
  SpanTracer(const PlaneSource& source, std::span<const View> views, Options options)
      : layout_(source.layout),
        channels_(source.channels),
        views_(views),
        options_(std::move(options)) {}

  /// The span that gives these samples to the last view. `has_whole_planes` says that no plane gets
  /// samples from another span too.
  [[nodiscard]] SignalSpan trace(Interval prepared, bool has_whole_planes) const;
  /// The spans that find the moments of what a stage loads, with about so many values each.
  [[nodiscard]] std::vector<SignalSpan> mean_spans(std::size_t stage, std::size_t key,
                                                   std::size_t values) const;

 private:
  /// Fills in the stages before `end`, which are to give these samples.
  void trace_stages(SignalSpan& span, std::size_t end, Interval wanted,
                    bool has_whole_planes) const;
  [[nodiscard]] std::vector<Tile> tiles_for(std::size_t stage, Interval wanted) const;

  const SignalLayout* layout_;
  Interval channels_;
  std::span<const View> views_;
  Options options_;
};

}  // namespace planeflow::detail
