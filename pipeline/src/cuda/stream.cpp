#include <algorithm>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "cuda/context.hpp"
#include "cuda/event.hpp"

namespace planeflow::detail {
namespace {

/// CUDA takes no wider pitch.
constexpr std::size_t widest_pitch = INT32_MAX;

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

/// A stream that stages get to see. It is never destroyed, since a library may keep its
/// handle: PyTorch caches memory under it, and synchronises it later. Another lane gets it instead.
class LastingStream {
 public:
  LastingStream(const Context& context, bool blocking) : owner_(context.number(), 0, blocking) {
    const Context::Current current(context);
    check(cudaStreamGetId(cudaStreamLegacy, &std::get<1>(owner_)), "cudaStreamGetId");
    const std::scoped_lock lock(spares().mutex);
    std::list<StreamHandle>& spare = spares().streams[owner_];
    if (spare.empty()) spare.push_back(context.make_stream(blocking));
    stream_.splice(stream_.begin(), spare, spare.begin());
  }
  LastingStream(const LastingStream&) = delete;
  LastingStream& operator=(const LastingStream&) = delete;

  ~LastingStream() {
    const std::scoped_lock lock(spares().mutex);
    std::list<StreamHandle>& spare = spares().streams.find(owner_)->second;
    spare.splice(spare.begin(), stream_);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_.front().get(); }

 private:
  /// A device, the id of its default stream, and whether the stream is blocking. `cudaDeviceReset`
  /// destroys all streams, and the default stream then has a new id.
  using Owner = std::tuple<int, unsigned long long, bool>;

  struct Spares {
    std::mutex mutex;
    std::map<Owner, std::list<StreamHandle>> streams;
  };

  /// Never freed, since a static `Pipeline` may be destroyed after it.
  static Spares& spares() {
    static Spares& all = *new Spares;
    return all;
  }

  Owner owner_;
  /// A list of one, so that giving the stream back allocates nothing.
  std::list<StreamHandle> stream_;
};

class CudaStream final : public Stream {
 public:
  // The work stream starts as a blocking one on purpose. What the user has put on the default
  // stream, be it a table just before the job or a kernel that forgot `chunk.stream`, then stays in
  // order.
  CudaStream(std::shared_ptr<Context> context, const std::string& name)
      : context_(std::move(context)),
        name_(name),
        blocking_(*context_, true),
        callbacks_(context_->make_stream(false)) {
    const Context::Current current(*context_);
    name_stream(work_, name);
    name_stream(callbacks_.get(), name + " callbacks");
  }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  ~CudaStream() override {
    const Context::Current current(*context_);
    ignore(cudaStreamSynchronize(work_));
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

  void follow_default_stream(bool follows) override {
    if (!follows && !non_blocking_)
      name_stream(non_blocking_.emplace(*context_, false).get(), name_);
    cudaStream_t wanted = follows ? blocking_.get() : non_blocking_->get();
    // The lane's buffers may still be in use. The first job finds them free, and so does not wait
    // for the default stream through the blocking one.
    if (std::exchange(has_had_work_, true) && wanted != work_) {
      const Context::Current current(*context_);
      order(work_, wanted);
    }
    work_ = wanted;
  }

  void upload(std::byte* device, const Runs& from) override {
    copy(device, from.width + from.gap, from.data, from.pitch, from, "an upload");
  }

  void download(const Runs& to, const std::byte* device) override {
    copy(to.data, to.pitch, device, to.width, to, "a download");
  }

  void download_at_once(const Runs& to, const std::byte* device) override {
    const Context::Current current(*context_);
    if (to.rows > 1 || !launch_download(to.data, device, to.width, work_)) download(to, device);
  }

  void gather(const Gather& work) override {
    const Context::Current current(*context_);
    launch_gather(work, work_);
  }

  void add(const Sum& work) override {
    const Context::Current current(*context_);
    launch_sum(work, work_);
  }

  void zero(std::byte* device, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemsetAsync(device, 0, bytes, work_), "cudaMemsetAsync");
  }

  void launch(const std::function<void()>& stage, bool per_thread) override {
    const Context::Current current(*context_);
    // What this thread left unchecked earlier is not the stage's fault.
    cudaGetLastError();
    if (per_thread) order(work_, cudaStreamPerThread);
    try {
      stage();
    } catch (...) {
      if (per_thread) ignore(cudaStreamSynchronize(cudaStreamPerThread));
      cudaGetLastError();
      throw;
    }
    const cudaError_t status = cudaGetLastError();
    if (per_thread) order(cudaStreamPerThread, work_);
    check(status, "a CUDA call or a kernel launch of the stage");
  }

  std::unique_ptr<Event> record(bool timed) override {
    const Context::Current current(*context_);
    return std::make_unique<CudaEvent>(context_, work_, timed);
  }

  // A callback stalls its stream until it returns, which costs the link 6% with 8 MiB copies. So
  // it runs on a stream of its own that follows this one.
  void notify(Event& event, std::function<void()> callback) override {
    const Context::Current current(*context_);
    event.hold_up(callbacks_.get());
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
    check(cudaStreamSynchronize(work_), "work on the GPU");
  }

  CUstream_st* handle() override { return work_; }

 private:
  /// Makes later work of `second` wait for what is in `first` now.
  void order(cudaStream_t first, cudaStream_t second) {
    CudaEvent(context_, first, false).hold_up(second);
  }

  void copy(std::byte* to, std::size_t to_pitch, const std::byte* from, std::size_t from_pitch,
            const Runs& runs, const char* what) {
    const Context::Current current(*context_);
    if (runs.rows > 1 && std::max(to_pitch, from_pitch) <= widest_pitch) {
      check(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, runs.width, runs.rows,
                              cudaMemcpyDefault, work_),
            what);
      return;
    }
    for (std::size_t row = 0; row < runs.rows; ++row) {
      check(cudaMemcpyAsync(to + row * to_pitch, from + row * from_pitch, runs.width,
                            cudaMemcpyDefault, work_),
            what);
    }
  }

  std::shared_ptr<Context> context_;
  std::string name_;
  LastingStream blocking_;
  std::optional<LastingStream> non_blocking_;
  /// One of those two.
  cudaStream_t work_ = blocking_.get();
  bool has_had_work_ = false;
  StreamHandle callbacks_;
  std::unique_ptr<Relay> relay_ = std::make_unique<Relay>();
};

}  // namespace

std::unique_ptr<Stream> make_cuda_stream(std::shared_ptr<Context> context,
                                         const std::string& name) {
  return std::make_unique<CudaStream>(std::move(context), name);
}

}  // namespace planeflow::detail
