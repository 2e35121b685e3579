#include "support/simulated_device.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/clock.hpp"

namespace planeflow::test {
namespace {

using detail::EngineError;
using detail::Location;
using detail::Owned;
using Ranges = std::map<const std::byte*, std::size_t>;

constexpr int poison = 0xdb;

thread_local int locks_alive = 0;

bool covers(const Ranges& ranges, const std::byte* data, std::size_t bytes) {
  const auto after = ranges.upper_bound(data);
  return after != ranges.begin() &&
         data + bytes <= std::prev(after)->first + std::prev(after)->second;
}

void pause(double seconds) {
  if (seconds > 0) std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

[[noreturn]] void report_fault() { throw EngineError(Error::Kind::device, "a simulated fault"); }

}  // namespace

SimulatedDevice::Lock::Lock(std::mutex& mutex) : unique_lock(mutex) { ++locks_alive; }
SimulatedDevice::Lock::Lock(Lock&& other) noexcept : unique_lock(std::move(other)) {
  ++locks_alive;
}
SimulatedDevice::Lock::~Lock() { --locks_alive; }
bool SimulatedDevice::is_inside() { return locks_alive > 0; }

int& SimulatedDevice::current() {
  thread_local int number = 0;
  return number;
}

class SimulatedDevice::SimulatedEvent final : public detail::Event {
 public:
  SimulatedEvent(SimulatedDevice& device, bool lies) : device_(&device), lies_(lies) {}

  bool done() override {
    const Lock lock = device_->enter();
    return mark->reached || lies_;
  }
  double time() override {
    const Lock lock = device_->enter();
    return mark->time;
  }
  void hold_up(CUstream_st* stream) override;

  std::shared_ptr<Mark> mark = std::make_shared<Mark>();

 private:
  SimulatedDevice* device_;
  bool lies_;
};

class SimulatedDevice::SimulatedStream final : public detail::Stream {
 public:
  explicit SimulatedStream(std::shared_ptr<SimulatedDevice> device) : device_(std::move(device)) {
    const Lock lock = device_->enter();
    queue_ = &device_->queues_.emplace_back();
    ++device_->tally_.streams;
  }
  ~SimulatedStream() override {
    Lock lock(device_->mutex_);
    device_->quiesce(lock);
    --device_->tally_.streams;
  }

  void follow_default_stream(bool follows) override {
    const std::scoped_lock lock(device_->mutex_);
    queue_->is_blocking = follows;
  }

  void upload(std::byte* device, const detail::Runs& from) override {
    const Lock lock = device_->enter();
    ++device_->tally_.uploads;
    device_->tally_.uploaded_bytes += from.bytes();
    lies_ = device_->behaviour_.uploads_seem_done;
    const std::size_t reach = (from.rows - 1) * from.pitch + from.width;
    device_->enqueue(*queue_, {Engine::upload, copy(device, from, true), from.data, reach});
  }

  void download(const detail::Runs& to, const std::byte* device) override {
    const Lock lock = device_->enter();
    ++device_->tally_.downloads;
    device_->tally_.downloaded_bytes += to.bytes();
    lies_ = device_->behaviour_.downloads_seem_done;
    // From now on the memory is the device's, unless this stream has yet to upload from it, or
    // waits for another that may.
    for (std::size_t row = 0; row < to.rows; ++row) {
      std::byte* data = to.data + row * to.pitch;
      const bool still_read = std::ranges::any_of(queue_->operations, [&](const Operation& other) {
        return other.awaited ||
               (other.source < data + to.width && data < other.source + other.source_bytes);
      });
      if (!still_read) std::memset(data, poison, to.width);
    }
    device_->enqueue(*queue_, {Engine::download, copy(const_cast<std::byte*>(device), to, false)});
  }

  void gather(const detail::Gather& work) override {
    const Lock lock = device_->enter();
    device_->enqueue(*queue_, {Engine::kernel, [work] {
                                 const std::size_t bytes = work.length * work.element_bytes;
                                 for (std::size_t i = 0; i < work.count; ++i) {
                                   std::memcpy(work.windows + i * bytes,
                                               work.samples + (work.starts[i] - work.starts[0]) *
                                                                  work.element_bytes,
                                               bytes);
                                 }
                               }});
  }

  void add(const detail::Sum& work) override {
    const Lock lock = device_->enter();
    EXPECT_TRUE(device_->holds(work.total, work.count * work.number.bytes));
    EXPECT_TRUE(device_->holds(work.part, work.count * work.number.bytes));
    const auto add_all = [count = work.count]<class T>(T* total, const T* part) {
      std::transform(total, total + count, part, total, std::plus<T>());
    };
    device_->enqueue(*queue_, {Engine::kernel, [=] { work.visit(add_all); }});
  }

  void zero(std::byte* device, std::size_t bytes) override {
    const Lock lock = device_->enter();
    EXPECT_TRUE(device_->holds(device, bytes));
    device_->enqueue(*queue_, {Engine::kernel, [=] { std::memset(device, 0, bytes); }});
  }

  void launch(const std::function<void()>& stage, bool /*per_thread*/) override {
    device_->with_current(stage);
    const Lock lock = device_->enter();
  }

  void add(Operation operation) {
    const Lock lock(device_->mutex_);
    if (operation.work) ++device_->tally_.kernels;
    device_->enqueue(*queue_, std::move(operation));
  }
  Queue& queue() { return *queue_; }

  std::unique_ptr<detail::Event> record(bool /*timed*/) override {
    const Lock lock = device_->enter();
    auto event = std::make_unique<SimulatedEvent>(*device_, std::exchange(lies_, false));
    device_->enqueue(*queue_, {.mark = event->mark});
    return event;
  }

  void notify(detail::Event& event, std::function<void()> callback) override {
    const Lock lock = device_->enter();
    ++device_->tally_.callbacks_asked_for;
    Mark& mark = *dynamic_cast<SimulatedEvent&>(event).mark;
    if (mark.reached) {
      device_->call_back(std::move(callback));
    } else {
      mark.callbacks.push_back(std::move(callback));
    }
  }

  void synchronize() override {
    Lock lock(device_->mutex_);
    device_->changed_.wait(lock, [this] { return queue_->operations.empty(); });
    lock.unlock();
    device_->enter();
  }

  CUstream_st* handle() override { return reinterpret_cast<CUstream_st*>(this); }

 private:
  std::function<void()> copy(std::byte* packed, const detail::Runs& runs, bool up) {
    EXPECT_TRUE(runs.rows == 1 || runs.pitch >= runs.width) << "CUDA refuses rows that overlap";
    return [=, device = device_.get()] {
      for (std::size_t row = 0; row < runs.rows; ++row) {
        std::byte* here = packed + row * (runs.width + runs.gap);
        std::byte* there = runs.data + row * runs.pitch;
        device->check_copy(here, there, runs.width);
        std::memcpy(up ? here : there, up ? there : here, runs.width);
      }
    };
  }

  std::shared_ptr<SimulatedDevice> device_;
  Queue* queue_ = nullptr;
  bool lies_ = false;
};

SimulatedDevice::SimulatedDevice(int number, const Behaviour& behaviour,
                                 std::shared_ptr<HostMemory> host)
    : number_(number), behaviour_(behaviour), host_(std::move(host)), random_(behaviour.seed) {
  threads_.emplace_back([this] { run_engine(Engine::upload, behaviour_.upload_seconds); });
  threads_.emplace_back([this] { run_engine(Engine::kernel, behaviour_.kernel_seconds); });
  threads_.emplace_back([this] { run_engine(Engine::download, behaviour_.download_seconds); });
  threads_.emplace_back([this] { run_callbacks(); });
}

SimulatedDevice::~SimulatedDevice() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void SimulatedDevice::launch(const CudaChunk& chunk, std::function<void()> kernel) {
  reinterpret_cast<SimulatedStream*>(chunk.stream)->add({Engine::kernel, std::move(kernel)});
}

void SimulatedDevice::SimulatedEvent::hold_up(CUstream_st* stream) {
  device_->enter();
  reinterpret_cast<SimulatedStream*>(stream)->add({.awaited = mark});
}

void SimulatedDevice::launch_on(CUstream_st* stream, std::function<void()> kernel) {
  if (stream != nullptr) {
    return reinterpret_cast<SimulatedStream*>(stream)->add({Engine::kernel, std::move(kernel)});
  }
  const Lock lock(mutex_);
  const auto end = std::make_shared<Mark>();
  enqueue(queues_.front(), {Engine::kernel, std::move(kernel)});
  enqueue(queues_.front(), {.mark = end});
  for (Queue& queue : queues_) {
    if (queue.is_blocking) enqueue(queue, {.awaited = end});
  }
}

std::unique_ptr<detail::Event> SimulatedDevice::mark(CUstream_st* stream, bool /*per_thread*/) {
  const Lock lock = enter();
  Queue& queue =
      stream != nullptr ? reinterpret_cast<SimulatedStream*>(stream)->queue() : queues_.front();
  if (queue.operations.empty()) return nullptr;
  auto event = std::make_unique<SimulatedEvent>(*this, false);
  enqueue(queue, {.mark = event->mark});
  return event;
}

void SimulatedDevice::with_current(const std::function<void()>& function) {
  struct Restore {
    int number;
    ~Restore() { current() = number; }
  };
  const Restore callers{std::exchange(current(), number_)};
  function();
}

void SimulatedDevice::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  const Lock lock = enter();
  ++tally_.waited_copies;
  std::memcpy(to, from, bytes);
}

void SimulatedDevice::fail_after(std::size_t calls, bool for_good) {
  const Lock lock(mutex_);
  failing_call_ = tally_.calls + calls + 1;
  fails_for_good_ = for_good;
}

bool SimulatedDevice::disarm() {
  const Lock lock(mutex_);
  return std::exchange(failing_call_, 0) <= tally_.calls;
}

Tally SimulatedDevice::tally() {
  const Lock lock(mutex_);
  return tally_;
}

SimulatedDevice::Lock SimulatedDevice::enter() {
  Lock lock(mutex_);
  if (++tally_.calls == failing_call_) {
    if (!fails_for_good_) throw EngineError(Error::Kind::device, "a simulated failure");
    faulted_ = true;
  }
  if (faulted_) report_fault();
  return lock;
}

std::size_t SimulatedDevice::free_bytes() {
  const Lock lock = enter();
  ++tally_.measurements;
  return behaviour_.memory_bytes - tally_.device_bytes;
}

Owned SimulatedDevice::allocate(std::size_t bytes) {
  Lock lock = enter();
  quiesce(lock);
  if (bytes > behaviour_.memory_bytes - tally_.device_bytes) {
    throw EngineError(Error::Kind::out_of_memory, "the simulated device is full");
  }
  constexpr std::align_val_t alignment{detail::buffer_alignment};
  auto* data = static_cast<std::byte*>(operator new(bytes, alignment));
  std::memset(data, poison, bytes);
  const std::scoped_lock host(host_->mutex);
  host_->allocated[number_][data] = bytes;
  ++tally_.allocations;
  tally_.device_bytes += bytes;
  return {data, [self = shared_from_this(), bytes](std::byte* memory) {
            Lock freeing(self->mutex_);
            self->quiesce(freeing);
            const std::scoped_lock forgetting(self->host_->mutex);
            self->host_->allocated[self->number_].erase(memory);
            self->tally_.device_bytes -= bytes;
            operator delete(memory, alignment);
          }};
}

Owned SimulatedDevice::pin(std::byte* data, std::size_t bytes, bool /*only_read*/) {
  const Lock lock = enter();
  const std::scoped_lock host(host_->mutex);
  const auto after = host_->pinned.lower_bound(data + bytes);
  if (after != host_->pinned.begin() && std::prev(after)->first + std::prev(after)->second > data) {
    throw EngineError(Error::Kind::device, "part of the range is pinned already");
  }
  host_->pinned[data] = bytes;
  ++tally_.pins;
  tally_.pinned_bytes += bytes;
  return {data, [self = shared_from_this(), bytes](std::byte* memory) {
            const std::scoped_lock unpinning(self->mutex_, self->host_->mutex);
            self->host_->pinned.erase(memory);
            self->tally_.pinned_bytes -= bytes;
          }};
}

Location SimulatedDevice::locate(const std::byte* data, std::size_t bytes) {
  const Lock lock = enter();
  return find(data, bytes);
}

std::unique_ptr<detail::Stream> SimulatedDevice::make_stream(const std::string& /*name*/) {
  return std::make_unique<SimulatedStream>(shared_from_this());
}

Location SimulatedDevice::find(const std::byte* data, std::size_t bytes) {
  const std::scoped_lock lock(host_->mutex);
  for (const auto& [number, ranges] : host_->allocated) {
    if (covers(ranges, data, bytes)) return {.kind = Location::Kind::device, .device = number};
  }
  if (!covers(host_->pinned, data, bytes)) return {};
  return {Location::Kind::pinned, const_cast<std::byte*>(data)};
}

bool SimulatedDevice::holds(const std::byte* data, std::size_t bytes) {
  const Location location = find(data, bytes);
  return location.kind == Location::Kind::device && location.device == number_;
}

void SimulatedDevice::check_copy(const std::byte* device, const std::byte* other,
                                 std::size_t bytes) {
  if (holds(device, bytes) && find(other, bytes).kind != Location::Kind::pageable) return;
  ADD_FAILURE() << "a copy of " << bytes << " bytes leaves its allocation or its pinned range";
  report_fault();
}

void SimulatedDevice::enqueue(Queue& queue, Operation operation) {
  queue.operations.push_back(std::move(operation));
  pass_marks(queue);
}

void SimulatedDevice::pass_marks(Queue& queue) {
  for (; !queue.operations.empty(); queue.operations.pop_front()) {
    const Operation& next = queue.operations.front();
    if (next.awaited && next.awaited->reached) continue;
    if (!next.mark) break;
    Mark& mark = *next.mark;
    mark.reached = true;
    mark.time = detail::now();
    for (auto& callback : mark.callbacks) call_back(std::move(callback));
  }
  changed_.notify_all();
}

void SimulatedDevice::call_back(std::function<void()> callback) {
  if (behaviour_.callbacks == Behaviour::Callbacks::never) return;
  if (faulted_ && !behaviour_.calls_back_after_fault) return;
  callbacks_.push_back(std::move(callback));
  ++callbacks_queued_;
  changed_.notify_all();
}

void SimulatedDevice::quiesce(Lock& lock) {
  std::vector<std::shared_ptr<Mark>> marks;
  for (Queue& queue : queues_)
    enqueue(queue, {.mark = marks.emplace_back(std::make_shared<Mark>())});
  changed_.wait(lock, [&] {
    return std::ranges::all_of(marks, [](const auto& mark) { return mark->reached.load(); });
  });
  changed_.wait(lock, [this, due = callbacks_queued_] { return tally_.callbacks_returned >= due; });
}

void SimulatedDevice::run_engine(Engine engine, double seconds) {
  Lock lock(mutex_);
  while (!stopping_) {
    std::vector<Queue*> ready;
    bool any_waits = false;
    for (Queue& queue : queues_) {
      // The mark may be another device's, which wakes nobody here.
      if (!queue.operations.empty() && queue.operations.front().awaited) {
        any_waits = true;
        if (queue.operations.front().awaited->reached) pass_marks(queue);
      }
      if (!queue.operations.empty() && queue.operations.front().engine == engine) {
        ready.push_back(&queue);
      }
    }
    if (ready.empty()) {
      changed_.wait_for(lock, std::chrono::microseconds(any_waits ? 100 : 100'000));
      continue;
    }
    Queue& queue = *ready[random_() % ready.size()];
    const double delay = seconds + (random_() % 16 == 0 ? 50e-6 : 0);
    const std::function<void()> work = std::move(queue.operations.front().work);
    bool faults = faulted_;
    lock.unlock();
    try {
      pause(delay);
      if (!faults) work();
    } catch (...) {
      faults = true;
    }
    lock.lock();
    faulted_ = faulted_ || faults;
    queue.operations.pop_front();
    pass_marks(queue);
  }
}

void SimulatedDevice::run_callbacks() {
  Lock lock(mutex_);
  while (!stopping_) {
    if (callbacks_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const std::function<void()> callback = std::move(callbacks_.front());
    callbacks_.pop_front();
    const bool late = behaviour_.callbacks == Behaviour::Callbacks::delayed && random_() % 32 == 0;
    lock.unlock();
    pause(behaviour_.callback_seconds + (late ? 200e-6 : 0));
    callback();
    lock.lock();
    ++tally_.callbacks_returned;
    changed_.notify_all();
  }
}

}  // namespace planeflow::test
