#include <planeflow/pipeline.hpp>

#include <utility>

#include "config/settings.hpp"
#include "engine.hpp"

namespace planeflow {
namespace {

std::unique_ptr<detail::Engine> make_engine(const Config& config) {
  detail::validate(config);
  return std::make_unique<detail::Engine>(config, config.backend == Backend::host
                                                      ? detail::Devices{}
                                                      : detail::open_cuda_devices(config.devices));
}

}  // namespace

Pipeline::Pipeline(const Config& config) : engine_(make_engine(config)) {}
Pipeline::Pipeline(std::unique_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

Pipeline detail::PipelineAccess::make(std::unique_ptr<Engine> engine) {
  return Pipeline(std::move(engine));
}

detail::Engine& Pipeline::engine() const {
  if (!engine_) throw Error(Error::Kind::invalid_argument, "this Pipeline has been moved from");
  return *engine_;
}

const Config& Pipeline::config() const { return engine().config(); }
Backend Pipeline::backend() const { return engine().backend(); }
Report Pipeline::run_job(detail::JobSpec spec) { return engine().run(std::move(spec)); }
Job Pipeline::submit_job(detail::JobSpec spec) {
  return {engine().dispatcher(), engine().start(std::move(spec), true)};
}

Capacity Pipeline::capacity(Backend backend) const {
  detail::DeviceBackend* device = engine().device_backend();
  if (backend != Backend::cuda || device == nullptr) return {engine().threads(), SIZE_MAX};
  return {device->lane_count(), device->lane_capacity()};
}

bool Pipeline::is_on_device(const AnyBinding& /*binding*/) const { return false; }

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
  if (state_) dispatcher_->wait(*state_);
}

detail::JobState& Job::state() const {
  if (!state_) throw Error(Error::Kind::invalid_argument, "this Job has been moved from");
  return *state_;
}

Report Job::wait() {
  detail::JobState& job = state();
  dispatcher_->refuse_nested_call();
  return detail::await(*dispatcher_, job);
}

bool Job::ready() const {
  const detail::JobState& job = state();
  const detail::Lock lock = dispatcher_->lock();
  return job.done;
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
