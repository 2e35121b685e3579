#pragma once

#include "support/rig.hpp"

namespace planeflow::test {

#ifdef __CUDACC__
template <class Body, class... Arguments>
__global__ void serial_kernel(Body body, std::size_t first, Arguments... arguments) {
  body(first, arguments...);
}
#endif

/// A stage for any machine that calls `body(first item, arguments...)` once, on one thread.
template <class Body>
struct Serial {
  template <class... Arguments>
  void operator()(const HostChunk& chunk, Arguments... arguments) const {
    body(chunk.first, arguments...);
  }

  template <class... Arguments>
  void operator()(const CudaChunk& chunk, Arguments... arguments) const {
#ifdef __CUDACC__
    if (machine == Machine::gpu) {
      serial_kernel<<<1, 1, 0, chunk.stream>>>(body, chunk.first, arguments...);
      return;
    }
#endif
    SimulatedDevice::launch(chunk, std::bind_front(body, chunk.first, arguments...));
  }

  Machine machine = Machine::host;
  Body body{};
};

}  // namespace planeflow::test
