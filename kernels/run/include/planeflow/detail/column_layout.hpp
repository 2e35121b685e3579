#pragma once

// What a timeline has to know of a chain, to make any run of its columns without the others.

#include <cstddef>
#include <span>

#include <planeflow/chain.hpp>
#include <planeflow/dtype.hpp>

namespace planeflow::detail {

/// A column is the mean of terms, such as the spectra of segments, or is one term. Term `k` lies
/// `k * hop` after its column's start. Lengths are in the samples that reach the transform.
class ColumnLayout {
 public:
  /// `chain` has a sample rate, and is for the samples' type. `number` is the type in which the
  /// planes' numbers are stored. Throws if a column would depend on the whole signal or plane.
  ColumnLayout(const Chain& chain, DType number);

  /// Of the samples that reach the transform.
  double rate = 0;
  /// From one column's start to the next. A time need not be a whole number of samples.
  long double span = 1;
  std::size_t hop = 1;
  /// Of a column without a gap.
  std::size_t terms = 1;
  /// A term reads from `before` samples ahead of its place up to `after` samples from it.
  std::size_t before = 0;
  std::size_t after = 1;
  /// Whether one window gives several columns as they would be made alone.
  bool joins_columns = true;
  /// Of one column: finished, and before the steps on the plane.
  Shape shape{};
  Shape mean_shape{};
  /// Those of the finished plane. The columns count from the start of the first.
  Axes axes{};

  /// The chain with a `Window` as its last step on the signal, for `PlanOptions::window_lengths`.
  Chain windows;
  /// The same without the steps on the plane.
  Chain windows_of_means;

  /// Of a window that starts at a term and gives so many columns, the last with `last_terms`.
  [[nodiscard]] std::size_t window_length(std::size_t columns, std::size_t last_terms) const;
  /// Takes one column of `mean_shape` through the steps on the plane, on the host. Throws a
  /// `SignalError` if `number` cannot hold the result.
  void finish(std::span<const float> mean, std::span<std::byte> column) const;

 private:
  void find_terms(const Chain& bare);
  void require_lone_columns(const Chain& chain) const;

  DType number_;
  /// The shortest window that gives a term.
  std::size_t shortest_ = 1;
};

}  // namespace planeflow::detail
