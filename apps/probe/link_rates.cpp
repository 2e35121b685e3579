#include <memory>
#include <thread>

#include "cuda/context.hpp"
#include "probe/rates.hpp"

namespace planeflow::probe {
namespace {

using detail::check;

/// One direction, with a stream and buffers of its own.
struct Way {
  Way(int device_number, std::size_t bytes, bool pinned)
      : number(device_number), host(touched_array(bytes)) {
    const auto gpu = detail::open_cuda_devices({number}).list.at(0);
    device = gpu->allocate(bytes);
    if (pinned) pin = gpu->pin(host.data(), bytes);
    stream = detail::Context(number).make_stream(false);
  }

  cudaError_t copy(bool up) {
    cudaSetDevice(number);
    const cudaError_t status =
        cudaMemcpyAsync(up ? device.get() : host.data(), up ? host.data() : device.get(),
                        host.size(), cudaMemcpyDefault, stream.get());
    return status != cudaSuccess ? status : cudaStreamSynchronize(stream.get());
  }

  int number;
  HostArray<std::byte> host;
  detail::Owned device;
  detail::Owned pin;
  detail::StreamHandle stream;
};

}  // namespace

Gpu describe_gpu(int number) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
  return {properties.name, properties.totalGlobalMem, properties.asyncEngineCount};
}

Link open_link(int number, std::size_t bytes, bool pinned) {
  const auto up = std::make_shared<Way>(number, bytes, pinned);
  const auto down = std::make_shared<Way>(number, bytes, pinned);
  return [=](Direction direction) {
    cudaError_t first = cudaSuccess;
    cudaError_t second = cudaSuccess;
    const double seconds = seconds_of([&] {
      // A copy of pageable memory blocks its caller, so the other way needs a thread.
      std::jthread other;
      if (direction == Direction::both) other = std::jthread([&] { second = up->copy(true); });
      first = direction == Direction::up ? up->copy(true) : down->copy(false);
    });
    check(first != cudaSuccess ? first : second, "a copy");
    return seconds;
  };
}

}  // namespace planeflow::probe
