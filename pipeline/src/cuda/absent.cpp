// Stands in for this folder in a build without the CUDA Toolkit.

#include "device.hpp"
#include "report/annotator.hpp"

namespace planeflow::detail {

int count_cuda_devices() { return 0; }

Devices open_cuda_devices(const std::vector<int>& /*numbers*/) {
  return {{}, "planeflow was built without CUDA"};
}

std::unique_ptr<Annotator> attached_profiler() { return nullptr; }

}  // namespace planeflow::detail
