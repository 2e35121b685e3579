#include <deque>
#include <utility>

#include "cuda/context.hpp"

namespace planeflow::detail {
namespace {

class CudaEvent final : public Event {
 public:
  CudaEvent(Context& context, bool timed)
      : context_(&context), timed_(timed), event_(context.take_event(timed)) {}
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { context_->return_event(std::move(event_), timed_); }

  bool done() override {
    const Context::Current current(*context_);
    const cudaError_t status = cudaEventQuery(event_.get());
    if (status != cudaErrorNotReady) check(status, "work on the GPU");
    return status == cudaSuccess;
  }

  double time() override { return context_->time_of(event_.get()); }

  [[nodiscard]] cudaEvent_t handle() const { return event_.get(); }

 private:
  Context* context_;
  bool timed_;
  EventHandle event_;
};

/// A stream's callbacks that have not come yet. They come in order.
struct Relay {
  static void call_next(void* self) {
    auto& relay = *static_cast<Relay*>(self);
    const std::scoped_lock running(relay.running);
    std::unique_lock lock(relay.mutex);
    if (relay.callbacks.empty()) return;
    const std::function<void()> callback = std::move(relay.callbacks.front());
    relay.callbacks.pop_front();
    lock.unlock();
    callback();
  }

  std::mutex running;
  std::mutex mutex;
  std::deque<std::function<void()>> callbacks;
};

class CudaStream final : public Stream {
 public:
  // The work stream is a blocking one on purpose. What the user has put on the default stream, be
  // it a table just before the job or a kernel that forgot `chunk.stream`, then stays in order.
  CudaStream(std::shared_ptr<Context> context, const std::string& name)
      : context_(std::move(context)),
        work_(context_->make_stream(true)),
        callbacks_(context_->make_stream(false)) {
    const Context::Current current(*context_);
    name_stream(work_.get(), name);
    name_stream(callbacks_.get(), name + " callbacks");
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  ~CudaStream() override {
    const Context::Current current(*context_);
    ignore(cudaStreamSynchronize(work_.get()));
    ignore(cudaStreamSynchronize(callbacks_.get()));
    // After a fault nobody can tell whether a callback is still to come. Then the relay is left
    // behind, empty, for it to find.
    bool awaited = false;
    {
      const std::scoped_lock lock(relay_->running, relay_->mutex);
      awaited = !std::exchange(relay_->callbacks, {}).empty();
    }
    if (awaited) relay_.release();  // NOLINT(bugprone-unused-return-value)
  }

  void upload(std::byte* device, const std::byte* pinned, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, work_.get()), "an upload");
  }

  void download(std::byte* pinned, const std::byte* device, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, work_.get()),
          "a download");
  }

  void zero(std::byte* device, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemsetAsync(device, 0, bytes, work_.get()), "cudaMemsetAsync");
  }

  void launch(const std::function<void()>& stage, bool per_thread) override {
    const Context::Current current(*context_);
    // What this thread left unchecked earlier is not the stage's fault.
    cudaGetLastError();
    if (per_thread) order(work_.get(), cudaStreamPerThread);
    try {
      stage();
    } catch (...) {
      if (per_thread) ignore(cudaStreamSynchronize(cudaStreamPerThread));
      cudaGetLastError();
      throw;
    }
    const cudaError_t status = cudaGetLastError();
    if (per_thread) order(cudaStreamPerThread, work_.get());
    check(status, "a CUDA call or a kernel launch of the stage");
  }

  std::unique_ptr<Event> record(bool timed) override {
    const Context::Current current(*context_);
    auto event = std::make_unique<CudaEvent>(*context_, timed);
    check(cudaEventRecord(event->handle(), work_.get()), "cudaEventRecord");
    return event;
  }

  // A callback stalls its stream until it returns, which costs the link 6% with 8 MiB copies. So
  // it runs on a stream of its own that follows this one.
  void notify(Event& event, std::function<void()> callback) override {
    const Context::Current current(*context_);
    check(cudaStreamWaitEvent(callbacks_.get(), dynamic_cast<CudaEvent&>(event).handle(), 0),
          "cudaStreamWaitEvent");
    std::unique_lock lock(relay_->mutex);
    relay_->callbacks.push_back(std::move(callback));
    lock.unlock();
    const cudaError_t status = cudaLaunchHostFunc(callbacks_.get(), Relay::call_next, relay_.get());
    if (status == cudaSuccess) return;
    lock.lock();
    relay_->callbacks.pop_back();
    check(status, "cudaLaunchHostFunc");
  }

  void synchronize() override {
    const Context::Current current(*context_);
    check(cudaStreamSynchronize(work_.get()), "work on the GPU");
  }

  CUstream_st* handle() override { return work_.get(); }

 private:
  /// Makes later work of `second` wait for what is in `first` now.
  void order(cudaStream_t first, cudaStream_t second) {
    const CudaEvent event(*context_, false);
    check(cudaEventRecord(event.handle(), first), "cudaEventRecord");
    check(cudaStreamWaitEvent(second, event.handle(), 0), "cudaStreamWaitEvent");
  }

  std::shared_ptr<Context> context_;
  StreamHandle work_;
  StreamHandle callbacks_;
  std::unique_ptr<Relay> relay_ = std::make_unique<Relay>();
};

}  // namespace

std::unique_ptr<Stream> make_cuda_stream(std::shared_ptr<Context> context,
                                         const std::string& name) {
  return std::make_unique<CudaStream>(std::move(context), name);
}

}  // namespace planeflow::detail
