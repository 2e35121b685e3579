#pragma once

// All that the scheduler knows of a GPU. src/cuda/ implements it with the CUDA runtime, and the
// tests with a simulation. Any call may block until callbacks have run, so none is made under a
// lock that a callback takes. Failures are `EngineError`s; destructors never throw.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <planeflow/chunk.hpp>
#include <planeflow/dtype.hpp>
#include <planeflow/memory.hpp>

#include "base/engine_error.hpp"

namespace planeflow::detail {

/// Memory of the caller's: `rows` runs of `width` bytes that start `pitch` bytes apart.
struct Runs {
  std::byte* data = nullptr;
  std::size_t width = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  /// The bytes of the device's memory that an upload passes over after each run.
  std::size_t gap = 0;

  [[nodiscard]] std::size_t bytes() const { return width * rows; }
};

/// Cuts `count` windows of `length` elements from samples on the device.
struct Gather {
  std::byte* windows = nullptr;
  const std::byte* samples = nullptr;
  /// Where each starts, in elements. `samples` begin where the first does.
  const std::size_t* starts = nullptr;
  std::size_t count = 0;
  std::size_t length = 0;
  std::size_t element_bytes = 0;
};

/// Adds `count` numbers of `part` to those of `total`. Both are buffers on the device.
struct Sum {
  std::byte* total = nullptr;
  const std::byte* part = nullptr;
  /// An integer, a float or a double.
  DType number;
  std::size_t count = 0;

  /// Calls `add` with the two as typed pointers. Integers are unsigned, so that they wrap.
  template <class Add>
  void visit(const Add& add) const {
    if (number == dtype_of<float>) return visit_as<float>(add);
    if (number == dtype_of<double>) return visit_as<double>(add);
    if (number.bytes == 1) return visit_as<std::uint8_t>(add);
    if (number.bytes == 2) return visit_as<std::uint16_t>(add);
    if (number.bytes == 4) return visit_as<std::uint32_t>(add);
    visit_as<std::uint64_t>(add);
  }

  template <class T, class Add>
  void visit_as(const Add& add) const {
    add(reinterpret_cast<T*>(total), reinterpret_cast<const T*>(part));
  }
};

/// A point in a stream. Destroying one makes no device call.
class Event {
 public:
  virtual ~Event() = default;
  /// Whether all work before it has succeeded. Throws if that work has failed.
  virtual bool done() = 0;
  /// When the stream reached it, on the scale of `now()`. Only for timed events that are done.
  virtual double time() = 0;
  /// Makes later work of a stream, the caller's or a lane's, wait for it.
  virtual void hold_up(CUstream_st* stream) = 0;
};

/// A queue of work that runs in order, some time after it is enqueued.
class Stream {
 public:
  /// Waits for its work and its callbacks.
  virtual ~Stream() = default;

  /// Whether later work is in order with the default stream's, as it is at first. It may change the
  /// handle.
  virtual void follow_default_stream(bool follows) = 0;

  /// The runs are pinned or device memory. On this device they lie packed, but for an upload's
  /// gaps.
  virtual void upload(std::byte* device, const Runs& from) = 0;
  virtual void download(const Runs& to, const std::byte* device) = 0;
  /// For a small download into pinned memory that somebody waits for. It may use the SMs.
  virtual void download_at_once(const Runs& to, const std::byte* device) { download(to, device); }
  virtual void gather(const Gather& work) = 0;
  virtual void add(const Sum& work) = 0;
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
  /// `pinned` only if one allocation or registration covers the whole range. Managed memory is
  /// `device` if it was sent to a GPU or prefers one, and else `pageable`.
  Kind kind = Kind::pageable;
  /// The address at which kernels reach pinned memory; null if they cannot.
  std::byte* mapped = nullptr;
  /// The number of the GPU that has device memory.
  int device = 0;
  /// Whether pinned memory was registered for reading alone.
  bool read_only = false;
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual int number() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  virtual std::size_t free_bytes() = 0;

  /// The memory may outlive this object.
  virtual Owned allocate(std::size_t bytes) = 0;
  /// Pins and maps host memory for all devices, until the result is destroyed. Memory that is
  /// `only_read` may be read-only.
  virtual Owned pin(std::byte* data, std::size_t bytes, bool only_read) = 0;
  virtual Location locate(const std::byte* data, std::size_t bytes) = 0;

  virtual std::unique_ptr<Stream> make_stream(const std::string& name) = 0;

  /// Calls `function` with the device current, then restores the thread's own.
  virtual void with_current(const std::function<void()>& function) = 0;

  /// Copies between any two kinds of memory, beside all streams, and waits for that.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes) = 0;

  /// The end of what is queued now on a stream of the caller's; null if nothing is. A null stream
  /// is this device's default stream, or the calling thread's own if `per_thread`.
  virtual std::unique_ptr<Event> mark(CUstream_st* stream, bool per_thread) = 0;
  /// Waits for the default stream of the calling thread's device, whichever that is.
  virtual void await_callers_device() = 0;
};

/// The devices of a pipeline, or why there are none.
struct Devices {
  std::vector<std::shared_ptr<Device>> list;
  std::string why_none;
  /// Where there are none: a device that the process has started by itself, or null. A job on the
  /// host needs it for bindings in device memory.
  std::function<std::shared_ptr<Device>()> started{};

  /// Set, in place of the list, if the devices are to be opened only when a job needs them.
  std::function<Devices()> open{};
  /// With `open`: whether that would still take long.
  std::function<bool()> is_slow_to_open{};
};

/// Whether the machine has NVIDIA's driver, and this process has not started CUDA. It never does.
bool is_cuda_slow_to_start();

/// A GPU on which this process has a context, or null. It never starts CUDA.
std::shared_ptr<Device> started_cuda_device();

/// The GPUs that `Config::devices` names. Throws if there are GPUs, but not those.
Devices open_cuda_devices(const std::vector<int>& numbers);

}  // namespace planeflow::detail
