#pragma once

// A plan on a stream of the caller's, for signals and planes that are in a GPU's memory.

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <planeflow/dtype.hpp>
#include <planeflow/plan.hpp>

namespace planeflow {
namespace detail {
class TableCache;
}

/// The links' windows, filters and FFT plans in the memory of GPUs. Any streams and threads may
/// share one. It has to outlive the work that was enqueued with it, and the graphs that hold such.
class StreamTables {
 public:
  StreamTables();

 private:
  friend class StreamPlan;
  std::shared_ptr<detail::TableCache> cache_;
};

/// The stream and the memory of one `StreamPlan::enqueue`.
struct StreamCall {
  /// A `cudaStream_t` of the current GPU. Null is the default stream.
  CUstream_st* stream = nullptr;
  /// The address of each signal, or only of the first if all follow one another without gaps. The
  /// channels of a `Reference` always have to.
  std::vector<const void*> signals{};
  /// The planes follow one another without gaps.
  void* planes = nullptr;
  /// Gives scratch, 256-byte aligned, that has to last until the enqueued work has ended. It is
  /// called for `scratch_bytes()`, and again only for some long FFTs.
  std::function<void*(std::size_t bytes)> allocate{};
};

/// Makes whole planes without a `Pipeline`. Samples are not checked: NaN gives NaN, and a value too
/// large for `Float16` becomes infinite.
///
/// A link's `CudaChunk` has `lanes == 0` here, and other streams use its `state` at the same time.
class StreamPlan {
 public:
  /// The types are those that `generate` takes.
  StreamPlan(const Plan& plan, DType signals, DType planes);

  [[nodiscard]] const Plan& plan() const;
  [[nodiscard]] std::size_t scratch_bytes() const;

  /// Enqueues the kernels, and returns. A CUDA graph can capture that. It waits only while it adds
  /// to `tables`, as a chain's first call does. Any number of threads may call it.
  void enqueue(StreamTables& tables, const StreamCall& call) const;

 private:
  std::shared_ptr<const detail::JobPlan> job_;
  /// The version of the tables that is known to have all of this plan's.
  mutable std::atomic<std::size_t> complete_version_ = 0;
};

}  // namespace planeflow
