#pragma once

#include <atomic>
#include <memory>

#include "engine.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

/// An automatic pipeline in a process that has not started CUDA, with a simulated GPU or none.
class LateGpu {
 public:
  explicit LateGpu(const Config& config = {}, bool is_there = true)
      : pipeline(detail::PipelineAccess::make(std::make_unique<detail::Engine>(
            config, detail::Devices{.open = [this, is_there] { return open(is_there); },
                                    .is_slow_to_open = [this] { return !is_started; }}))) {}

  std::atomic<int> starts = 0;
  /// A test sets this for a process that starts CUDA by itself.
  std::atomic<bool> is_started = false;
  Pipeline pipeline;

 private:
  detail::Devices open(bool is_there) {
    ++starts;
    is_started = true;
    if (!is_there) return {{}, "no GPU is visible"};
    return {.list = {std::make_shared<SimulatedDevice>(
                0, Behaviour(), std::make_shared<SimulatedDevice::HostMemory>())}};
  }
};

}  // namespace planeflow::test
