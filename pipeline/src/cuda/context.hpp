#pragma once

#include <cuda_runtime_api.h>
#include <sys/types.h>

#include <memory>
#include <mutex>
#include <vector>

#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "device/device.hpp"

namespace planeflow::detail {

struct StreamDeleter {
  void operator()(cudaStream_t stream) const { ignore(cudaStreamDestroy(stream)); }
};
struct EventDeleter {
  void operator()(cudaEvent_t event) const { ignore(cudaEventDestroy(event)); }
};
using StreamHandle = std::unique_ptr<CUstream_st, StreamDeleter>;
using EventHandle = std::unique_ptr<CUevent_st, EventDeleter>;

/// A device's primary context, with what its streams share. Any thread may use it.
class Context {
 public:
  Context(int number, const Driver& driver);

  /// Makes the context current on this thread while it lives. `cudaSetDevice` cannot do that:
  /// putting back a thread's default of device 0 would create a context there.
  ///
  /// It also relaxes the thread's capture mode. While any thread captures a graph, CUDA would else
  /// refuse each query, wait and allocation, and invalidate that graph.
  class Current {
   public:
    explicit Current(const Context& context) noexcept;
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    const Context* context_;
    CUcontext previous_ = nullptr;
    CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  [[nodiscard]] int number() const { return number_; }

  /// The allocation or registration that holds an address. Pageable memory has no `type`.
  struct Allocation {
    unsigned type = 0;
    unsigned is_managed = 0;
    int device = 0;
    /// Where kernels reach the address.
    std::byte* mapped = nullptr;
    CUdeviceptr start = 0;
    std::size_t size = 0;

    [[nodiscard]] bool covers(const std::byte* data, std::size_t bytes) const {
      const auto address = reinterpret_cast<CUdeviceptr>(data);
      return start <= address && address + bytes <= start + size;
    }
  };

  /// While the context is current.
  [[nodiscard]] Allocation allocation_of(const std::byte* data) const;
  /// Whether this pinned memory was registered for reading alone.
  [[nodiscard]] bool is_read_only(const std::byte* data) const;
  /// Whether a stream of the caller's belongs to it.
  [[nodiscard]] bool has(cudaStream_t stream) const;
  /// A forked child must make no CUDA call.
  [[nodiscard]] bool is_in_forked_child() const;

  /// A stream that the default stream waits for, and that waits for it, if `blocking`.
  [[nodiscard]] StreamHandle make_stream(bool blocking) const;

  /// Events are recycled, so that a repeated job creates none.
  EventHandle take_event(bool timed);
  void return_event(EventHandle event, bool timed) noexcept;

  /// When a timed event that is done was reached, on the scale of `now()`.
  double time_of(cudaEvent_t event);

 private:
  void set_anchor();

  int number_;
  CUcontext context_ = nullptr;
  Driver driver_;
  pid_t process_;

  std::mutex events_mutex_;
  std::vector<EventHandle> timed_events_;
  std::vector<EventHandle> plain_events_;

  /// An event whose time on the host's clock is known.
  std::mutex anchor_mutex_;
  StreamHandle anchor_stream_;
  EventHandle anchor_;
  double anchor_time_ = 0;
};

std::unique_ptr<Stream> make_cuda_stream(std::shared_ptr<Context> context, const std::string& name);

/// With the stream's context current.
void launch_gather(const Gather& work, cudaStream_t stream);
void launch_sum(const Sum& work, cudaStream_t stream);

/// The same for a kernel that copies into pinned memory. Returns false, and does nothing, where
/// that would be slower than a copy engine, or cannot be done.
bool launch_download(std::byte* host, const std::byte* device, std::size_t bytes,
                     cudaStream_t stream);

/// Shows a stream under this name in Nsight Systems.
void name_stream(cudaStream_t stream, const std::string& name);

}  // namespace planeflow::detail
