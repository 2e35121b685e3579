#pragma once

#include <cstddef>
#include <memory>

#include <planeflow/transform.hpp>

namespace planeflow::detail {

/// What a plan may know of a transform whose columns are means. The terms of such a mean are
/// columns of another transform, such as the spectra of segments.
class Averager {
 public:
  virtual ~Averager() = default;

  /// How many terms a column has, for a signal of this length.
  [[nodiscard]] virtual std::size_t terms(std::size_t length, std::size_t column) const = 0;
  /// A transform for tiles of one column, which gives what these terms add to the column's mean.
  /// The terms are counted within the column. It refers to this object, and takes the same scratch.
  [[nodiscard]] virtual std::shared_ptr<const Transform> part(Interval terms) const = 0;
  /// For samples of float64: the same transform, which finds what rounding took from each float
  /// after the last one that is held. Null if it has no use for those remainders.
  [[nodiscard]] virtual std::shared_ptr<const Transform> with_remainders() const { return nullptr; }
};

}  // namespace planeflow::detail
