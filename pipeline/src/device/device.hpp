#pragma once

// All that the scheduler knows of a GPU. src/cuda/ implements it with the CUDA runtime, and the
// tests with a simulation. Any call may block until callbacks have run, so none is made under a
// lock that a callback takes. Failures are `EngineError`s; destructors never throw.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/memory.hpp>

#include "base/engine_error.hpp"

namespace planeflow::detail {

/// A point in a stream. Destroying one makes no device call.
class Event {
 public:
  virtual ~Event() = default;
  /// Whether all work before it has succeeded. Throws if that work has failed.
  virtual bool done() = 0;
  /// When the stream reached it, on the scale of `now()`. Only for timed events that are done.
  virtual double time() = 0;
};

/// A queue of work that runs in order, some time after it is enqueued.
class Stream {
 public:
  /// Waits for its work and its callbacks.
  virtual ~Stream() = default;

  virtual void upload(std::byte* device, const std::byte* pinned, std::size_t bytes) = 0;
  virtual void download(std::byte* pinned, const std::byte* device, std::size_t bytes) = 0;
  virtual void zero(std::byte* device, std::size_t bytes) = 0;

  /// Calls `stage` with the device current, and throws if one of its launches was refused. Work
  /// that it put on the default stream, or on the thread's own if `per_thread`, stays in order.
  virtual void launch(const std::function<void()>& stage, bool per_thread) = 0;

  virtual std::unique_ptr<Event> record(bool timed) = 0;

  /// Calls `callback` on the driver's thread once `event` is reached, without holding the stream
  /// up. After a fault it may never come, or come although the work failed.
  virtual void notify(Event& event, std::function<void()> callback) = 0;

  virtual void synchronize() = 0;

  [[nodiscard]] virtual CUstream_st* handle() = 0;
};

/// What a range of addresses is to a device.
struct Location {
  enum class Kind { pageable, pinned, device };
  /// `pinned` only if one allocation or registration covers the whole range.
  Kind kind = Kind::pageable;
  /// The address at which kernels reach pinned memory; null if they cannot.
  std::byte* mapped = nullptr;
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual int number() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  virtual std::size_t free_bytes() = 0;

  /// The memory may outlive this object.
  virtual Owned allocate(std::size_t bytes) = 0;
  /// Pins and maps host memory for all devices, until the result is destroyed.
  virtual Owned pin(std::byte* data, std::size_t bytes) = 0;
  virtual Location locate(const std::byte* data, std::size_t bytes) = 0;

  virtual std::unique_ptr<Stream> make_stream(const std::string& name) = 0;

  /// Calls `function` with the device current, then restores the thread's own.
  virtual void with_current(const std::function<void()>& function) = 0;
  /// Waits for what the calling thread has put on its own default stream.
  virtual void await_thread_stream() = 0;
};

/// The devices of a pipeline, or why there are none.
struct Devices {
  std::vector<std::shared_ptr<Device>> list;
  std::string why_none;
};

/// The GPUs that `Config::devices` names. Throws if there are GPUs, but not those.
Devices open_cuda_devices(const std::vector<int>& numbers);

}  // namespace planeflow::detail
