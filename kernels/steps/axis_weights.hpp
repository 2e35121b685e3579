#pragma once

#include <cstddef>
#include <vector>

#include "steps/arithmetic.hpp"

namespace planeflow::detail {

/// For each position of a resized interval, weights that sum to 1.
class AxisWeights {
 public:
  AxisWeights(std::size_t from, std::size_t to, Interval positions) : starts_{0} {
    for (std::size_t position = positions.first; position < positions.end(); ++position) {
      const ResizeTaps taps(from, to, position);
      double sum = 0;
      for (std::size_t at = taps.first(); at < taps.end(); ++at)
        sum += weights_.emplace_back(taps.weight(at));
      const double share = 1 / sum;
      for (std::size_t i = starts_.back(); i < weights_.size(); ++i) weights_[i] *= share;
      firsts_.push_back(taps.first());
      starts_.push_back(weights_.size());
    }
  }

  /// `index` is counted from the interval's start.
  [[nodiscard]] std::size_t first(std::size_t index) const { return firsts_[index]; }
  Span<const double> operator[](std::size_t index) const {
    return {weights_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }

 private:
  std::vector<double> weights_;
  std::vector<std::size_t> firsts_;
  std::vector<std::size_t> starts_;
};

}  // namespace planeflow::detail
