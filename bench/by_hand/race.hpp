#pragma once

// planeflow against a hand-written rival that has first been given its best chunk size.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "plain_cuda.hpp"
#include "suite.hpp"

namespace bench {

/// What a rival's buffers hold, one way.
constexpr std::size_t largest_chunk_bytes = 64 * MiB;

/// Whether either side of the race under this name is to be timed.
bool wants_race(const Suite& suite, const std::string& name);

struct Race {
  std::string name;
  std::size_t items = 0;
  /// What an item weighs, one way.
  std::size_t item_bytes = 0;
  /// Times an action, and checks the output that it leaves.
  std::function<double(const std::function<void()>&)> checked;
  std::function<pf::Report(pf::Pipeline&)> planeflow;
  /// Takes its chunk, in items.
  std::function<void(std::size_t)> by_hand;
  /// The most items that its buffers hold, if not those of `largest_chunk_bytes`.
  std::optional<std::size_t> largest_chunk{};
  /// If given, `by_hand` with a kernel for each download, which begins sooner than a copy engine.
  std::function<void(std::size_t)> with_copy_kernels{};
};

/// Finds the rival's best chunk, times both sides in turn, and gives the ratio of their times.
void run_race(Suite& suite, const Race& race);

/// A rival's three streams, each with a device buffer, which it keeps from run to run.
template <class T>
class ThreeStreams {
 public:
  static constexpr std::size_t count = 3;

  explicit ThreeStreams(std::size_t buffer_size) {
    for (auto& buffer : buffers_) buffer = device_array<T>(buffer_size);
  }

  /// Calls `enqueue(first, items, buffer, stream)` for each chunk on the next stream, and waits.
  template <class Enqueue>
  void run(std::size_t items, std::size_t chunk, const Enqueue& enqueue) {
    std::size_t number = 0;
    for (std::size_t first = 0; first < items; first += chunk, ++number) {
      enqueue(first, std::min(chunk, items - first), buffer(number), stream(number));
    }
    for (std::size_t used = 0; used < std::min(number, count); ++used) wait_for(streams_.at(used));
  }

  /// Those of the chunk with this number.
  [[nodiscard]] T* buffer(std::size_t number) const { return buffers_.at(number % count).get(); }
  [[nodiscard]] cudaStream_t stream(std::size_t number) const {
    return streams_.at(number % count).get();
  }

 private:
  std::array<std::shared_ptr<T>, count> buffers_;
  std::array<Stream, count> streams_{new_stream(), new_stream(), new_stream()};
};

}  // namespace bench
