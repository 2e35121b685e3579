#pragma once

// The threshold that is a percentile of a plane's distances, for both back ends.

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "common/selection.hpp"
#include "transforms/recurrence/plot.hpp"

namespace planeflow::detail {

/// The squares of a signal's distances. As integers, their bits keep their order.
struct DistanceKeys {
  Embedding embedding;
  double percentage = 0;
  Samples signal;

  /// NumPy's percentile lies between two distances, and what is below it is below the greater.
  [[nodiscard]] PLANEFLOW_HOST_DEVICE std::uint64_t rank() const {
    const std::size_t states = embedding.states(signal.length);
    return static_cast<std::uint64_t>(
        ceil(static_cast<double>(states * states - 1) * (percentage / 100)));
  }

  template <class Count>
  PLANEFLOW_HOST_DEVICE void visit(std::size_t worker, std::size_t workers,
                                   const Count& count) const {
    for (std::size_t column = worker; column < embedding.states(signal.length); column += workers) {
      count(0, 1);
      for (std::size_t row = 0; row < column; ++row) {
        const double square = embedding.squared_distance(signal.data, row, column);
        std::uint64_t key = 0;
        memcpy(&key, &square, sizeof key);
        count(key, 2);
      }
    }
  }

  PLANEFLOW_HOST_DEVICE static double distance_of(std::uint64_t key) {
    double square = 0;
    memcpy(&square, &key, sizeof key);
    return sqrt(square);
  }
};

struct Percentile {
  Embedding embedding;
  double percentage;
  Batch<TransformWork> batch;

  PLANEFLOW_HOST_DEVICE DistanceKeys operator()(std::size_t tile) const {
    return {embedding, percentage, batch[tile].in};
  }

  /// All tiles of a plane have one threshold, which takes far longer than a tile. So a lane keeps
  /// the last that it has found, with the `samples`, which are on the host.
  template <class ChunkType, class Find>
  double of_tiled_plane(const ChunkType& chunk, Span<const float> samples, const Find& find) const {
    struct Last {
      std::vector<float> samples;
      double percentage = 0;
      double threshold = 0;
    };
    Last& last =
        chunk.template state<Last>({embedding.dimension, embedding.delay}, [] { return Last(); });
    if (last.percentage == percentage && std::ranges::equal(last.samples, samples))
      return last.threshold;
    const double threshold = find();
    if (!chunk.cancelled()) last = {{samples.begin(), samples.end()}, percentage, threshold};
    return threshold;
  }
};

/// `scratch` holds a `SearchOn` the GPU for each tile.
void plot_on_cuda(const Percentile& percentile, const CudaChunk& chunk, Span<std::byte> scratch);

}  // namespace planeflow::detail
