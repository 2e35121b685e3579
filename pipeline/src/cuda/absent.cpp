// Stands in for this folder in a build without the CUDA Toolkit.

#include <planeflow/machine.hpp>

#include "device/device.hpp"
#include "report/annotator.hpp"

std::vector<planeflow::Gpu> planeflow::visible_gpus() { return {}; }

namespace planeflow::detail {

Devices open_cuda_devices(const std::vector<int>& /*numbers*/) {
  return {{}, "planeflow was built without CUDA"};
}

bool is_cuda_slow_to_start() { return false; }

std::shared_ptr<Device> started_cuda_device() { return nullptr; }

std::unique_ptr<Annotator> attached_profiler() { return nullptr; }

}  // namespace planeflow::detail
