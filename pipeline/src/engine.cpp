#include "engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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

}  // namespace

Engine::Engine(const Config& config, const Devices& devices, const Geometry& geometry)
    : config_(config),
      threads_(config.host_threads ? *config.host_threads : planeflow::usable_threads()),
      about_devices_(describe(devices)),
      dispatcher_(std::make_shared<Dispatcher>(threads_)),
      host_(*dispatcher_, config, threads_) {
  if (!devices.list.empty()) {
    device_ =
        std::make_unique<DeviceBackend>(*dispatcher_, config, threads_, devices.list, geometry);
  } else if (config.backend == Backend::cuda) {
    throw Error(Error::Kind::no_device, "backend is cuda, but there is no GPU: " + about_devices_);
  }
}

Engine::~Engine() { dispatcher_->shut_down(); }

Report Engine::run(JobSpec spec) { return await(*dispatcher_, *start(std::move(spec), false)); }

BindingSpec Engine::make_resident(BindingSpec whole) {
  const auto data = std::make_shared<ResidentData>();
  data->owner = dispatcher_;
  if (device_) {
    // A chunk for each device, which carries the constant there and does nothing else.
    data->on_devices.resize(device_->device_count());
    JobSpec upload;
    upload.options.name = "resident";
    upload.options.max_items = 1;
    upload.bindings = {whole};
    upload.cuda_stage = [](const CudaChunk& /*chunk*/, StageArguments /*arguments*/) {};
    upload.keep = data;
    run(std::move(upload));
  }
  if (config_.backend != Backend::cuda) {
    data->on_host =
        HostArray<std::byte>(std::get<Lengths>(whole.items).total() * whole.dtype.bytes);
    std::copy_n(std::get<place::Range>(whole.place).base, data->on_host.size(),
                data->on_host.data());
  }
  whole.place = place::Resident{data};
  return whole;
}

std::shared_ptr<JobState> Engine::start(JobSpec spec, bool submitted) {
  dispatcher_->refuse_nested_call();
  for (std::size_t index = 0; index < spec.bindings.size(); ++index) {
    const BindingSpec& binding = spec.bindings[index];
    const auto* resident = std::get_if<place::Resident>(&binding.place);
    if (resident != nullptr && resident->data->owner.lock() != dispatcher_) {
      throw Error(Error::Kind::invalid_argument,
                  describe_binding(index, binding) + " belongs to another pipeline");
    }
  }
  const auto job = std::make_shared<JobState>(std::move(spec), submitted);
  job->report.host_threads = threads_;
  job->observer = observer_;
  choose_backend(job->spec, job->report);
  if (job->report.backend == Backend::cuda) {
    device_->prepare(*job);
  } else {
    host_.prepare(*job);
  }
  dispatcher_->start(job);
  return job;
}

void Engine::choose_backend(const JobSpec& spec, Report& report) const {
  if (device_ && spec.cuda_stage) {
    report.backend = Backend::cuda;
    report.backend_reason = about_devices_;
    return;
  }
  if (config_.backend == Backend::cuda) {
    throw Error(Error::Kind::invalid_argument,
                "backend is cuda, but the stage has no form that "
                "takes a CudaChunk");
  }
  if (config_.backend == Backend::host) {
    report.backend_reason = "backend is host";
  } else {
    report.backend_reason = device_ ? "the stage takes only a HostChunk" : about_devices_;
  }
  if (!spec.host_stage) {
    throw Error(Error::Kind::no_device,
                "the stage runs only on a GPU, but " + report.backend_reason);
  }
}

Report await(Dispatcher& dispatcher, JobState& job) {
  dispatcher.wait(job);
  if (job.failure) std::rethrow_exception(job.failure);
  return job.report;
}

}  // namespace planeflow::detail
