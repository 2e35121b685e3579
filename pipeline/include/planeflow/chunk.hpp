#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <typeindex>

#include <planeflow/detail/checked.hpp>

/// What `cudaStream_t` points to. Declared here so that no CUDA header is needed.
struct CUstream_st;

namespace planeflow {
namespace detail {

struct ChunkAccess;

/// What a lane lends to the stage that runs on it.
class LaneServices {
 public:
  virtual ~LaneServices() = default;
  virtual void* scratch(std::size_t bytes) = 0;
  /// Lets later `scratch` calls of the same chunk reuse this memory.
  virtual void give_back(void* scratch) = 0;
  virtual void* state(std::type_index type, std::string_view key,
                      const std::function<std::shared_ptr<void>()>& make) = 0;
};

/// What the two chunk types share.
class Chunk {
 public:
  /// The chunk's first item, counted from the job's start.
  std::size_t first = 0;
  /// The number of its items.
  std::size_t count = 0;
  /// The largest `count` of any chunk of this job.
  std::size_t max_count = 0;
  /// The lane that runs it, below `lanes`. Calls on one lane never overlap, across jobs too.
  std::size_t lane = 0;
  std::size_t lanes = 0;

  /// Whether the job has been cancelled or has failed. A long stage may then return at once: what
  /// it has written is not drained.
  [[nodiscard]] bool cancelled() const { return stopped_->load(); }

  /// Uninitialised memory on the back end, 256-byte aligned, distinct from that of every other
  /// call, and valid until the chunk's work ends. Declare it in the `JobOptions`.
  template <class T>
  [[nodiscard]] T* scratch(std::size_t elements) const {
    return static_cast<T*>(services_->scratch(checked_product(elements, sizeof(T))));
  }

  /// The lane's `T` under `key`, made by `make()` if there is none. It lasts across jobs, until 64
  /// more recently used ones displace it, and never goes while a chunk that asked for it runs.
  /// All jobs and stages of the pipeline share the keys of a type. So the key has to name all that
  /// `make` depends on: for an FFT plan both the length and the batch, `{length, chunk.count}`.
  template <class T, class Make>
  T& state(std::string_view key, Make&& make) const {
    return *static_cast<T*>(
        services_->state(typeid(T), key, [&make] { return std::shared_ptr<void>(new T(make())); }));
  }

  /// The same under a key of several numbers.
  template <class T, class Make>
  T& state(std::initializer_list<std::size_t> key, Make&& make) const {
    std::string text;
    for (const std::size_t number : key) text += std::to_string(number) + ' ';
    return state<T>(text, make);
  }

  /// The same under one number.
  template <class T, std::integral Key, class Make>
  T& state(Key key, Make&& make) const {
    return state<T>(std::to_string(key), make);
  }

 protected:
  Chunk() = default;

 private:
  friend struct ChunkAccess;

  LaneServices* services_ = nullptr;
  const std::atomic<bool>* stopped_ = nullptr;
  const std::function<void()>* end_decoding_ = nullptr;
};

}  // namespace detail

/// A stage whose first parameter is `const HostChunk&` runs on the host back end.
class HostChunk : public detail::Chunk {
  friend struct detail::ChunkAccess;
  HostChunk() = default;
};

/// A stage whose first parameter is `const CudaChunk&` runs on a GPU.
class CudaChunk : public detail::Chunk {
 public:
  /// The `cudaStream_t` on which the stage enqueues its work. The stage need not wait for it.
  CUstream_st* stream = nullptr;
  /// The stream's device, which is current while the stage runs.
  int device = 0;

 private:
  friend struct detail::ChunkAccess;
  CudaChunk() = default;
};

namespace detail {

struct ChunkAccess {
  template <class ChunkType>
  static ChunkType make(LaneServices& services, const std::atomic<bool>& stopped,
                        const std::function<void()>& end_decoding) {
    ChunkType chunk;
    chunk.services_ = &services;
    chunk.stopped_ = &stopped;
    chunk.end_decoding_ = &end_decoding;
    return chunk;
  }
  /// Tells the report that all which the stage has done or enqueued so far was decoding.
  static void end_decoding(const Chunk& chunk) { (*chunk.end_decoding_)(); }
  static LaneServices& services(const Chunk& chunk) { return *chunk.services_; }
};

}  // namespace detail
}  // namespace planeflow
