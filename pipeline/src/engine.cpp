#include "engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <planeflow/any_binding.hpp>

#include "base/threads.hpp"
#include "jobs/resident.hpp"

namespace planeflow::detail {
namespace {

std::string describe(const Devices& devices) {
  std::string names;
  for (const auto& device : devices.list) {
    names +=
        fmt::format("{}GPU {} ({})", names.empty() ? "" : ", ", device->number(), device->name());
  }
  return names.empty() ? devices.why_none : names;
}

/// What the stages of a job on the host would have taken with no reading or writing between them.
double computing_seconds(const Report& report) {
  if (!report.kernel) return 0;
  return report.kernel->total_seconds / static_cast<double>(std::min(report.lanes, report.chunks));
}

/// Moves a binding of a resident, and what it is cut from, to another copy of that.
void rebase(BindingSpec& spec, std::byte* copy) {
  const auto rebase_whole = [&](auto where) {
    BindingSpec whole = *where.whole;
    rebase(whole, copy);
    where.whole = std::make_shared<const BindingSpec>(std::move(whole));
    spec.place = std::move(where);
  };
  if (const auto* regions = spec.at<place::Regions>()) return rebase_whole(*regions);
  if (const auto* windows = spec.at<place::Windows>()) return rebase_whole(*windows);
  if (const auto* columns = spec.at<place::Columns>()) return rebase_whole(*columns);
  const place::Range& range = *spec.at<place::Range>();
  spec.place = place::Range{copy, range.capacity, range.flat};
}

}  // namespace

BindingSpec resident_items(BindingSpec resident, std::optional<std::size_t> item_length) {
  resident.role = Role::input;
  resident.items = EqualItems{std::nullopt, item_length.value_or(1)};
  const place::Range& range = *resident.at<place::Range>();
  resident.place = place::Range{range.base, range.capacity, !item_length};
  return resident;
}

Engine::Engine(const Config& config, const Devices& devices, const Geometry& geometry)
    : config_(config),
      threads_(config.host_threads ? *config.host_threads : planeflow::usable_threads()),
      geometry_(geometry),
      devices_(devices),
      dispatcher_(std::make_shared<Dispatcher>(threads_)),
      host_(*dispatcher_, config, threads_),
      is_put_off_(devices.open != nullptr) {
  if (!is_put_off_) take(devices);
}

void Engine::take(const Devices& devices) {
  about_devices_ = describe(devices);
  if (!devices.list.empty()) {
    device_ = std::make_unique<DeviceBackend>(*dispatcher_, config_, devices.list, geometry_);
  } else if (config_.backend == Backend::cuda) {
    throw Error(Error::Kind::no_device, "backend is cuda, but there is no GPU: " + about_devices_);
  }
}

Engine::~Engine() { dispatcher_->shut_down(); }

DeviceBackend* Engine::device_backend() {
  if (is_put_off_) {
    dispatcher_->refuse_forked_child();
    const std::scoped_lock lock(opening_);
    if (is_put_off_) take(devices_.open());
    is_put_off_ = false;
  }
  return device_.get();
}

std::optional<double> Engine::seconds_without_cuda() const {
  if (!is_put_off_ || !devices_.is_slow_to_open()) return std::nullopt;
  return seconds_without_cuda_.load();
}

Report Engine::run(JobSpec spec) { return await(*dispatcher_, *start(std::move(spec), false)); }

BindingSpec Engine::make_resident(BindingSpec whole) {
  const auto data = std::make_shared<ResidentData>();
  dispatcher_->refuse_forked_child();
  data->owner = dispatcher_;
  data->bytes = lengths_of(whole, {}).total() * whole.dtype.bytes;
  if (device_backend() != nullptr) {
    // A chunk for each device, which carries the constant there and does nothing else.
    data->on_devices.resize(device_->devices().size());
    JobSpec upload;
    upload.options.name = "resident";
    upload.options.max_items = 1;
    upload.bindings = {whole};
    upload.cuda_stage = [](const CudaChunk& /*chunk*/, StageArguments /*arguments*/) {};
    upload.keep = data;
    run(std::move(upload));
    rebase(whole, data->on_devices.front().get());
  } else {
    data->on_host = HostArray<std::byte>(data->bytes);
    AnyBinding(BindingSpec{Role::input, whole.dtype, whole.items, whole.place})
        .source()
        ->read(0, 0, data->on_host);
    rebase(whole, data->on_host.data());
  }
  whole.resident = data;
  return whole;
}

std::byte* Engine::host_copy(ResidentData& resident) {
  const std::scoped_lock lock(resident.downloading);
  if (resident.on_host.size() < resident.bytes) {
    HostArray<std::byte> copy(resident.bytes);
    device_->devices().front()->copy(copy.data(), resident.on_devices.front().get(), copy.size());
    resident.on_host = std::move(copy);
  }
  return resident.on_host.data();
}

Device* Engine::any_device() {
  if (!is_put_off_ && device_) return device_->devices().front().get();
  const std::scoped_lock lock(started_mutex_);
  if (!started_ && devices_.started) started_ = devices_.started();
  return started_.get();
}

bool Engine::is_on_device(const BindingSpec& binding) {
  dispatcher_->refuse_forked_child();
  Device* device = any_device();
  try {
    return device != nullptr && binding.at<place::Endless>() == nullptr &&
           locate(check_binding(binding, 0), *device).kind == Location::Kind::device;
  } catch (const EngineError&) {
    // The job that follows finds the cause, and tells of it.
    return false;
  }
}

std::shared_ptr<JobState> Engine::start(JobSpec spec, bool submitted) {
  dispatcher_->refuse_nested_call();
  // Before the job's clock runs, so that its report does not count the start of CUDA.
  const bool on_cuda = spec.cuda_stage && device_backend() != nullptr;
  for (std::size_t index = 0; index < spec.bindings.size(); ++index) {
    BindingSpec& binding = spec.bindings[index];
    if (!binding.resident) continue;
    if (binding.resident->owner.lock() != dispatcher_) {
      throw Error(Error::Kind::invalid_argument,
                  describe_binding(index, binding) + " belongs to another pipeline");
    }
    if (!on_cuda && config_.backend != Backend::cuda) rebase(binding, host_copy(*binding.resident));
  }
  const auto job = std::make_shared<JobState>(std::move(spec), submitted);
  job->report.host_threads = threads_;
  job->config = &config_;
  job->observer = observer_;
  if (on_cuda) {
    job->report.backend = Backend::cuda;
    job->report.backend_reason = about_devices_;
    if (!job->spec.choice.empty()) job->report.backend_reason += ", since " + job->spec.choice;
    device_->prepare(*job);
  } else {
    job->report.backend_reason = reason_for_host(job->spec);
    if (!job->spec.choice.empty()) {
      job->observer = [this](const Report& report) {
        seconds_without_cuda_ += computing_seconds(report);
        if (observer_) observer_(report);
      };
    }
    host_.prepare(*job, any_device());
  }
  dispatcher_->start(job);
  return job;
}

std::string Engine::reason_for_host(const JobSpec& spec) const {
  if (config_.backend == Backend::cuda) {
    throw Error(Error::Kind::invalid_argument,
                "backend is cuda, but the stage has no form that "
                "takes a CudaChunk");
  }
  std::string reason = spec.choice.empty() ? "the stage takes only a HostChunk" : spec.choice;
  if (config_.backend == Backend::host) {
    reason = "backend is host";
  } else if (!is_put_off_ && !device_) {
    reason = about_devices_;
  }
  if (!spec.host_stage) {
    throw Error(Error::Kind::no_device, "the stage runs only on a GPU, but " + reason);
  }
  return reason;
}

Report await(Dispatcher& dispatcher, JobState& job) {
  dispatcher.wait(job);
  if (job.failure) std::rethrow_exception(job.failure);
  return job.report;
}

}  // namespace planeflow::detail
