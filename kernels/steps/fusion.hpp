#pragma once

// How a built-in transform does the first steps after it in its own kernels.

#include <cstddef>

#include "steps/arithmetic.hpp"

namespace planeflow::detail {

/// The steps right after a transform, as far as they can be fused.
struct Fusion {
  /// So many pointwise steps amount to `map`.
  std::size_t steps = 0;
  ValueMap map{};
  /// Whether the first needs the plane's greatest value.
  bool needs_peak = false;
  /// Not 0 if a resize follows, and `map` is at most decibels.
  std::size_t resized_columns = 0;
};

/// What a plan may know of a built-in step on the plane.
class BuiltInStep {
 public:
  virtual ~BuiltInStep() = default;

  /// Adds the step if it can be. Returns whether a further one may follow.
  virtual bool join(Fusion& /*fusion*/) const { return false; }
  /// Null unless it takes decibels of its input.
  [[nodiscard]] virtual const DecibelScale* decibels() const { return nullptr; }
  /// How a message names the floor of those.
  [[nodiscard]] virtual const char* floor_parameter() const { return "Decibels.floor"; }
};

/// What a kernel does with each value that it has computed.
struct Epilogue {
  ValueMap map{};
  /// If not null, each tile's `high` is raised to its greatest value before `map`.
  ExtremeKeys* keys = nullptr;
  /// If not 0, a tile's rows are `RowSums`: of decibels counted from `silent_level`, or else of
  /// each value times the slope.
  std::size_t resized_columns = 0;
  /// If not null, the sums have been made, and only the pieces that fall below the decibels' range
  /// are summed again.
  const Extremes* extremes = nullptr;
};

class FusingTransform {
 public:
  virtual ~FusingTransform() = default;

  /// Whether `on_cuda_with` takes a batch whose longest signal has this length.
  [[nodiscard]] virtual bool fuses(std::size_t /*length*/) const { return false; }
  /// Whether it then takes `resized_columns` too.
  [[nodiscard]] virtual bool sums_rows(std::size_t /*length*/) const { return false; }
  /// It is called only if the transform `fuses`.
  virtual void on_cuda_with(const Epilogue& /*epilogue*/, const CudaChunk& /*chunk*/,
                            const Batch<TransformWork>& /*batch*/,
                            Span<std::byte> /*scratch*/) const {}
};

/// The resize of tiles whose rows are `RowSums`. `extremes` are those that `map` needs, if any.
void resize_sums_on_cuda(const ValueMap& map, const Extremes* extremes, const CudaChunk& chunk,
                         const Batch<StepWork>& batch);

}  // namespace planeflow::detail
