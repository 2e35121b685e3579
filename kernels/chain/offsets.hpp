#pragma once

// A signal's offset, where it would do harm before the stage sees it: resampling rounds to float32,
// and both resampling and padding turn an offset into a step at the signal's ends.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "chain/built_chain.hpp"

namespace planeflow::detail {

/// Reading a signal throws this if its offset drowns it, and nothing in the chain removes that.
struct DrownedSignal {};

/// Applies a chain's steps on the signal. Any number of threads may use it.
class OffsetRemover {
 public:
  /// Where a signal comes from: its recording, and its index at each step so far.
  using Place = std::vector<std::size_t>;

  /// Signal `index` of those that a step makes of `in`. It reads nothing until it is read.
  Signal apply(const BuiltChain& chain, std::size_t step, const Signal& in, std::size_t index,
               const Place& place);

 private:
  struct Offset {
    std::once_flag found;
    double value = 0;
  };

  /// `in` less the offset that `find` gives for the samples `part`. NaN means `DrownedSignal`.
  template <class Find>
  Signal without_offset(const Signal& in, Interval part, Place place, const Find& find);

  std::mutex mutex_;
  /// Those of long signals, which are read in many parts.
  std::map<Place, std::shared_ptr<Offset>> offsets_;
};

}  // namespace planeflow::detail
