#pragma once

#include <functional>
#include <memory>
#include <mutex>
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
  /// Null without a GPU.
  [[nodiscard]] DeviceBackend* device_backend() const { return device_.get(); }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Backend backend() const { return device_ ? Backend::cuda : Backend::host; }

 private:
  void choose_backend(const JobSpec& spec, Report& report) const;
  /// One of its own GPUs, or else one that the process has started; or null.
  Device* any_device();

  Config config_;
  std::size_t threads_;
  std::function<void(const Report&)> observer_;
  /// The GPUs' names, or why there are none.
  std::string about_devices_;
  std::function<std::shared_ptr<Device>()> find_started_;
  std::mutex started_mutex_;
  std::shared_ptr<Device> started_;
  std::shared_ptr<Dispatcher> dispatcher_;
  HostBackend host_;
  std::unique_ptr<DeviceBackend> device_;
};

/// Waits, and gives the report or throws the failure.
Report await(Dispatcher& dispatcher, JobState& job);

}  // namespace planeflow::detail
