#include "cuda/context.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/clock.hpp"

namespace planeflow::detail {
namespace {

/// The two clocks drift apart, and CUDA gives elapsed time as a float.
constexpr double anchor_lifetime_seconds = 1;
constexpr double anchor_tolerance_seconds = 40e-6;
constexpr int anchor_attempts = 4;

}  // namespace

Context::Context(int number, const Driver& driver)
    : number_(number), driver_(driver), process_(getpid()) {
  CUdevice device = 0;
  // The runtime's error codes are the driver's.
  check(static_cast<cudaError_t>(driver_.get_device(&device, number)), "cuDeviceGet");
  // Never released: like the runtime's own hold on it, this lasts as long as the process.
  check(static_cast<cudaError_t>(driver_.retain_context(&context_, device)),
        "creating the CUDA context");
}

Context::Current::Current(const Context& context) noexcept : context_(&context) {
  context.driver_.get_current(&previous_);
  if (previous_ != context.context_) context.driver_.set_current(context.context_);
  context.driver_.exchange_capture_mode(&capture_mode_);
}

Context::Current::~Current() {
  context_->driver_.exchange_capture_mode(&capture_mode_);
  // Asked anew, since a stage may have changed it.
  CUcontext current = nullptr;
  context_->driver_.get_current(&current);
  if (current != previous_) context_->driver_.set_current(previous_);
}

Context::Allocation Context::allocation_of(const std::byte* data) const {
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  Allocation found;
  std::array<void*, asked.size()> answers{&found.type,   &found.is_managed,
                                          &found.device, static_cast<void*>(&found.mapped),
                                          &found.start,  &found.size};
  check(static_cast<cudaError_t>(driver_.pointer_attributes(
            asked.size(), asked.data(), answers.data(), reinterpret_cast<CUdeviceptr>(data))),
        "cuPointerGetAttributes");
  return found;
}

bool Context::is_read_only(const std::byte* data) const {
  CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS access{};
  return driver_.pointer_attribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
                                   reinterpret_cast<CUdeviceptr>(data)) == CUDA_SUCCESS &&
         access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ;
}

bool Context::has(cudaStream_t stream) const {
  CUcontext owner = nullptr;
  return driver_.stream_context(stream, &owner) == CUDA_SUCCESS && owner == context_;
}

bool Context::is_in_forked_child() const { return getpid() != process_; }

StreamHandle Context::make_stream(bool blocking) const {
  const Current current(*this);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, blocking ? cudaStreamDefault : cudaStreamNonBlocking),
        "cudaStreamCreate");
  return StreamHandle(stream);
}

EventHandle Context::take_event(bool timed) {
  {
    const std::scoped_lock lock(events_mutex_);
    if (auto& spare = timed ? timed_events_ : plain_events_; !spare.empty()) {
      EventHandle event = std::move(spare.back());
      spare.pop_back();
      return event;
    }
  }
  const Current current(*this);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming),
        "cudaEventCreate");
  return EventHandle(event);
}

void Context::return_event(EventHandle event, bool timed) noexcept {
  const std::scoped_lock lock(events_mutex_);
  try {
    (timed ? timed_events_ : plain_events_).push_back(std::move(event));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the event is destroyed instead
  }
}

double Context::time_of(cudaEvent_t event) {
  const Current current(*this);
  const std::scoped_lock lock(anchor_mutex_);
  if (!anchor_ || now() > anchor_time_ + anchor_lifetime_seconds) set_anchor();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, anchor_.get(), event), "cudaEventElapsedTime");
  return anchor_time_ + static_cast<double>(milliseconds) / 1e3;
}

void Context::set_anchor() {
  if (!anchor_stream_) anchor_stream_ = make_stream(false);
  EventHandle anchor = anchor_ ? std::move(anchor_) : take_event(true);
  // The event happens between the two readings, which lie close unless this thread is preempted.
  for (int attempt = 0; attempt < anchor_attempts; ++attempt) {
    const double before = now();
    check(cudaEventRecord(anchor.get(), anchor_stream_.get()), "cudaEventRecord");
    check(cudaEventSynchronize(anchor.get()), "cudaEventSynchronize");
    anchor_time_ = now();
    if (anchor_time_ - before < anchor_tolerance_seconds) break;
  }
  anchor_ = std::move(anchor);
}

}  // namespace planeflow::detail
