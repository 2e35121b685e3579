#pragma once

// A GPU made of threads, for the scheduler that ships. Work runs some time after it is enqueued,
// in a seeded order across streams, on three engines as on a real card. Memory starts poisoned, and
// a copy that CUDA would refuse, or that outlives its memory, fails the test.

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include <planeflow/detail/sizes.hpp>

#include "device/device.hpp"

namespace planeflow::test {

struct Behaviour {
  enum class Callbacks { prompt, delayed, never };

  std::uint32_t seed = 1;
  std::size_t memory_bytes = 16 * detail::GiB;
  Callbacks callbacks = Callbacks::prompt;
  /// How long each upload, kernel, download and callback takes at the least.
  double upload_seconds = 0, kernel_seconds = 0, download_seconds = 0, callback_seconds = 0;
  /// Whether callbacks still come after a fault. CUDA does either.
  bool calls_back_after_fault = false;
  /// Events after this kind of copy claim to be done at once, so the scheduler frees or drains
  /// their slots too early. A test that passes with one of these set checks nothing.
  bool uploads_seem_done = false, downloads_seem_done = false;
};

struct Tally {
  std::size_t calls = 0, allocations = 0, pins = 0, uploads = 0, downloads = 0, kernels = 0;
  std::size_t uploaded_bytes = 0, downloaded_bytes = 0, waited_copies = 0, measurements = 0;
  std::size_t device_bytes = 0, pinned_bytes = 0, streams = 0;
  /// A callback may return after its job has ended.
  std::size_t callbacks_asked_for = 0, callbacks_returned = 0;
};

class SimulatedDevice final : public detail::Device,
                              public std::enable_shared_from_this<SimulatedDevice> {
 public:
  /// Each device of one machine knows all pins and allocations.
  struct HostMemory {
    std::mutex mutex;
    std::map<const std::byte*, std::size_t> pinned;
    std::map<int, std::map<const std::byte*, std::size_t>> allocated;
  };

  SimulatedDevice(int number, const Behaviour& behaviour, std::shared_ptr<HostMemory> host);
  ~SimulatedDevice() override;

  /// What a stage calls in place of a kernel launch. A kernel that throws is a fault, which breaks
  /// the device for good.
  static void launch(const CudaChunk& chunk, std::function<void()> kernel);

  /// The same on a stream of the test's own, or with a null one on the default stream, for which
  /// all streams then wait.
  void launch_on(CUstream_st* stream, std::function<void()> kernel);

  /// The number of the calling thread's current device.
  static int& current();
  /// Whether the calling thread is inside the simulation, rather than the engine.
  static bool is_inside();

  /// Makes the device call after the next `calls` fail, once or for good.
  void fail_after(std::size_t calls, bool for_good);
  /// Returns whether that failure has happened, and withdraws it if not.
  bool disarm();
  [[nodiscard]] Tally tally();

  [[nodiscard]] int number() const override { return number_; }
  [[nodiscard]] std::string name() const override { return "simulated"; }
  std::size_t free_bytes() override;
  detail::Owned allocate(std::size_t bytes) override;
  detail::Owned pin(std::byte* data, std::size_t bytes, bool only_read) override;
  detail::Location locate(const std::byte* data, std::size_t bytes) override;
  std::unique_ptr<detail::Stream> make_stream(const std::string& name) override;
  void with_current(const std::function<void()>& function) override;
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override;
  std::unique_ptr<detail::Event> mark(CUstream_st* stream, bool per_thread) override;
  void await_callers_device() override {}

 private:
  class SimulatedStream;
  class SimulatedEvent;
  /// Also says that its thread `is_inside`.
  struct Lock : std::unique_lock<std::mutex> {
    explicit Lock(std::mutex& mutex);
    Lock(Lock&& other) noexcept;
    ~Lock();
  };
  enum class Engine { upload, kernel, download, none };

  struct Mark {
    std::atomic<bool> reached = false;
    double time = 0;
    std::vector<std::function<void()>> callbacks;
  };
  /// Work for an engine, a mark, or a wait for a mark.
  struct Operation {
    Engine engine = Engine::none;
    std::function<void()> work{};
    const std::byte* source = nullptr;
    std::size_t source_bytes = 0;
    std::shared_ptr<Mark> mark{};
    std::shared_ptr<Mark> awaited{};
  };
  struct Queue {
    std::deque<Operation> operations;
    /// Whether it waits for the default stream.
    bool is_blocking = true;
  };

  /// Counts a device call, and throws if it is to fail.
  Lock enter();
  void enqueue(Queue& queue, Operation operation);
  void pass_marks(Queue& queue);
  void call_back(std::function<void()> callback);
  /// As `cudaFree` does: waits for all work enqueued so far, and for its callbacks.
  void quiesce(Lock& lock);
  void check_copy(const std::byte* device, const std::byte* other, std::size_t bytes);
  detail::Location find(const std::byte* data, std::size_t bytes);
  bool holds(const std::byte* data, std::size_t bytes);
  void run_engine(Engine engine, double seconds);
  void run_callbacks();

  int number_;
  Behaviour behaviour_;
  std::shared_ptr<HostMemory> host_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937 random_;
  Tally tally_;
  /// The default stream comes first.
  std::list<Queue> queues_{1};
  std::deque<std::function<void()>> callbacks_;
  std::size_t callbacks_queued_ = 0;
  std::size_t failing_call_ = 0;
  bool fails_for_good_ = false;
  bool faulted_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace planeflow::test
