#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <planeflow/detail/job_spec.hpp>

#include "device/device.hpp"
#include "host/host_backend.hpp"
#include "jobs/dispatcher.hpp"
#include "schedule/device_backend.hpp"

namespace planeflow::detail {

/// What is behind a `Pipeline`: it picks a job's back end, and hands the job to the dispatcher.
class Engine {
 public:
  Engine(const Config& config, const Devices& devices, const Geometry& geometry = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Report run(JobSpec spec);
  std::shared_ptr<JobState> start(JobSpec spec, bool submitted);
  BindingSpec make_resident(BindingSpec whole);
  bool is_on_device(const BindingSpec& binding);

  /// `observer` gets the report of each later job that succeeds, on any thread.
  void observe(std::function<void(const Report&)> observer) { observer_ = std::move(observer); }

  [[nodiscard]] const std::shared_ptr<Dispatcher>& dispatcher() const { return dispatcher_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }
  /// Null without a GPU. It opens the devices, if that was put off.
  DeviceBackend* device_backend();
  [[nodiscard]] const Config& config() const { return config_; }
  Backend backend() { return device_backend() != nullptr ? Backend::cuda : Backend::host; }
  /// See `PipelineAccess`.
  [[nodiscard]] std::optional<double> seconds_without_cuda() const;

 private:
  void take(const Devices& devices);
  /// Throws if the job cannot run there either.
  [[nodiscard]] std::string reason_for_host(const JobSpec& spec) const;
  /// Downloads it at the first call.
  std::byte* host_copy(ResidentData& resident);
  /// One of its own GPUs, or else one that the process has started; or null.
  Device* any_device();

  Config config_;
  std::size_t threads_;
  std::function<void(const Report&)> observer_;
  Geometry geometry_;
  /// As they were given.
  Devices devices_;
  std::mutex started_mutex_;
  std::shared_ptr<Device> started_;
  std::shared_ptr<Dispatcher> dispatcher_;
  HostBackend host_;

  /// While this is set, only the holder of `opening_` may touch `device_` and `about_devices_`.
  /// Afterwards they never change.
  std::atomic<bool> is_put_off_;
  std::mutex opening_;
  std::atomic<double> seconds_without_cuda_ = 0;
  /// The GPUs' names, or why there are none.
  std::string about_devices_;
  std::unique_ptr<DeviceBackend> device_;
};

/// Waits, and gives the report or throws the failure.
Report await(Dispatcher& dispatcher, JobState& job);

}  // namespace planeflow::detail
