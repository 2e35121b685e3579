#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <planeflow/memory.hpp>
#include <planeflow/pipeline.hpp>

#include "run/stage.hpp"

namespace planeflow::detail {

/// Finds out how fast the host takes a chain, by making a few tiles of made-up samples and throwing
/// them away. The job's own source and sink may allow only one pass, so it touches neither.
class HostTrial {
 public:
  /// Each of `threads` gets work of about `cost`, or less, from a signal of this length.
  HostTrial(const TypedChain& chain, std::size_t length, std::size_t threads, double cost);

  /// The operations of `TypedChain::cost` that one thread does in a second while all of them work.
  /// Empty if the chain cannot be cut that small, or refuses the samples.
  std::optional<double> thread_rate(Pipeline& pipeline);

 private:
  /// One thread's work.
  struct Share {
    TileTask task;
    std::size_t repeats = 1;
  };

  void make_samples(std::size_t count);
  /// Returns the seconds that it took.
  double run(const HostChunk& chunk, const Share& share);

  const TypedChain* chain_;
  std::vector<Share> shares_;
  ScratchSizes scratch_;
  JobStatistics statistics_;
  HostArray<std::byte> samples_;
};

}  // namespace planeflow::detail
