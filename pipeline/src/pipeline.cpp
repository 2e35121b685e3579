#include <planeflow/pipeline.hpp>

#include <cstdint>
#include <utility>

#include "config/settings.hpp"
#include "engine.hpp"

namespace planeflow {
namespace {

using Phase = detail::JobState::Phase;

detail::Devices devices_for(const Config& config) {
  if (config.backend == Backend::host) return {.started = detail::started_cuda_device};
  // Device numbers are checked at once, and that takes CUDA.
  const bool names_devices = !config.devices.empty() && config.devices[0] != Config::all_devices;
  if (config.backend == Backend::cuda || names_devices || !detail::is_cuda_slow_to_start()) {
    return detail::open_cuda_devices(config.devices);
  }
  // Before CUDA has started, every thread's current device is 0.
  const std::vector<int> numbers = config.devices.empty() ? std::vector{0} : config.devices;
  return {.started = detail::started_cuda_device,
          .open = [numbers] { return detail::open_cuda_devices(numbers); },
          .is_slow_to_open = detail::is_cuda_slow_to_start};
}

std::unique_ptr<detail::Engine> make_engine(const Config& config) {
  detail::validate(config);
  return std::make_unique<detail::Engine>(config, devices_for(config));
}

/// Leaves an object behind whose destructor could never end.
template <class Owner>
void leak(Owner owner) {
  union Undestroyed {
    explicit Undestroyed(Owner kept) : value(std::move(kept)) {}
    ~Undestroyed() {}  // NOLINT(modernize-use-equals-default)
    Owner value;
  };
  const Undestroyed left(std::move(owner));
}

}  // namespace

Pipeline::Pipeline(const Config& config) : engine_(make_engine(config)) {}
Pipeline::Pipeline(std::unique_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;

Pipeline& Pipeline::operator=(Pipeline&& other) noexcept {
  if (this == &other) return *this;
  const Pipeline old(std::move(*this));
  engine_ = std::move(other.engine_);
  return *this;
}

Pipeline::~Pipeline() {
  if (!engine_) return;
  detail::Dispatcher& dispatcher = *engine_->dispatcher();
  if (dispatcher.is_in_forked_child() ||
      dispatcher.fail_calling_job("a stage, produce or consume has destroyed its own Pipeline")) {
    leak(std::move(engine_));
  }
}

Pipeline detail::PipelineAccess::make(std::unique_ptr<Engine> engine) {
  return Pipeline(std::move(engine));
}

std::optional<double> detail::PipelineAccess::seconds_without_cuda(Pipeline& pipeline) {
  return pipeline.engine().seconds_without_cuda();
}

detail::Engine& Pipeline::engine() const {
  if (!engine_) detail::refuse_argument("this Pipeline has been moved from");
  return *engine_;
}

const Config& Pipeline::config() const { return engine().config(); }
Backend Pipeline::backend() const { return engine().backend(); }
Report Pipeline::run_job(detail::JobSpec spec) { return engine().run(std::move(spec)); }

Job Pipeline::submit_job(detail::JobSpec spec) {
  return {engine().dispatcher(), engine().start(std::move(spec), true)};
}

Capacity Pipeline::capacity(Backend backend) const {
  engine().dispatcher()->refuse_forked_child();
  detail::DeviceBackend* device = backend == Backend::cuda ? engine().device_backend() : nullptr;
  if (device == nullptr) return {engine().threads(), SIZE_MAX};
  return {device->lane_count(), device->lane_capacity()};
}

bool Pipeline::is_on_device(const AnyBinding& binding) const {
  return engine().is_on_device(detail::BindingAccess::spec(binding));
}

detail::BindingSpec Pipeline::make_resident(detail::BindingSpec whole) {
  return engine().make_resident(std::move(whole));
}

Job::Job(std::shared_ptr<detail::Dispatcher> dispatcher, std::shared_ptr<detail::JobState> state)
    : dispatcher_(std::move(dispatcher)), state_(std::move(state)) {}

Job& Job::operator=(Job&& other) noexcept {
  if (this == &other) return *this;
  const Job old(std::move(*this));
  dispatcher_ = std::move(other.dispatcher_);
  state_ = std::move(other.state_);
  return *this;
}

Job::~Job() {
  if (!state_) return;
  if (dispatcher_->is_in_forked_child()) {
    leak(std::pair(std::move(dispatcher_), std::move(state_)));
  } else {
    dispatcher_->abandon(*state_);
  }
}

detail::JobState& Job::state() const {
  if (!state_) detail::refuse_argument("this Job has been moved from");
  dispatcher_->refuse_forked_child();
  return *state_;
}

Report Job::wait() {
  detail::JobState& job = state();
  dispatcher_->refuse_nested_call();
  return detail::await(*dispatcher_, job);
}

bool Job::wait_for(Seconds time) {
  detail::JobState& job = state();
  return dispatcher_->wait_for(job, std::chrono::duration<double>(time.count));
}

void Job::wait_on(CUstream_st* stream) {
  detail::JobState& job = state();
  dispatcher_->refuse_nested_call();
  std::optional<std::vector<std::shared_ptr<detail::Event>>> events;
  dispatcher_->wait(job, [&] {
    if (!events && job.phase == Phase::running) events = job.execution->last_events();
    return events.has_value();
  });
  if (!events) {
    if (job.failure) std::rethrow_exception(job.failure);
    return;
  }
  for (const auto& event : *events) event->hold_up(stream);
}

bool Job::ready() const {
  const detail::JobState& job = state();
  const detail::Lock lock = dispatcher_->lock();
  return job.phase == Phase::done;
}

double Job::progress() const {
  const detail::JobState& job = state();
  const detail::Lock lock = dispatcher_->lock();
  return job.progress;
}

void Job::cancel() {
  detail::JobState& job = state();
  dispatcher_->cancel(job);
}

}  // namespace planeflow
