#include <planeflow/probe.hpp>

#include <vector>

#include "base/threads.hpp"
#include "config/settings.hpp"
#include "device/device.hpp"
#include "probe/rates.hpp"

namespace planeflow {

ProbeResult probe(const Config& config) {
  detail::validate(config);
  ProbeResult machine;
  detail::Devices devices{{}, "backend is host"};
  if (config.backend != Backend::host) {
    const double seconds = detail::seconds_of([&] {
      devices = detail::open_cuda_devices(config.devices.empty() ? std::vector{Config::all_devices}
                                                                 : config.devices);
    });
    if (!devices.list.empty()) machine.context_seconds = seconds;
  }
  machine.why_no_gpu = devices.why_none;
  machine.host = detail::measure_host(config.host_threads.value_or(planeflow::usable_threads()));
#if PLANEFLOW_HAS_CUDA
  for (const auto& device : devices.list) {
    machine.gpus.push_back(detail::measure_gpu(device->number(), machine.host.threads));
  }
#endif
  return machine;
}

}  // namespace planeflow
