#include <cuda_runtime_api.h>

#include <future>
#include <memory>

#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "probe/rates.hpp"

namespace planeflow::detail {
namespace {

/// One direction of the current device's link, with a stream and buffers of its own.
class OneWay {
 public:
  OneWay(cudaMemcpyKind kind, std::size_t bytes, bool pinned, std::size_t threads)
      : kind_(kind), host_(touched_array(bytes, threads)) {
    check(cudaGetDevice(&number_), "cudaGetDevice");
    if (pinned) pin_ = Registration(host_);
    void* device = nullptr;
    check(cudaMalloc(&device, bytes), "cudaMalloc");
    device_ = {device, [](void* memory) { ignore(cudaFree(memory)); }};
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    stream_.reset(stream);
  }

  /// Makes the device current on the calling thread.
  void copy() {
    const bool up = kind_ == cudaMemcpyHostToDevice;
    check(cudaSetDevice(number_), "cudaSetDevice");
    check(cudaMemcpyAsync(up ? device_.get() : host_.data(), up ? host_.data() : device_.get(),
                          host_.size(), kind_, stream_.get()),
          "a copy");
    check(cudaStreamSynchronize(stream_.get()), "a copy");
  }

 private:
  cudaMemcpyKind kind_;
  int number_ = 0;
  HostArray<std::byte> host_;
  Registration pin_;
  std::shared_ptr<void> device_;
  StreamHandle stream_;
};

ProbeResult::Copies measure_copies(std::size_t bytes, bool pinned, std::size_t threads) {
  OneWay up(cudaMemcpyHostToDevice, bytes, pinned, threads);
  OneWay down(cudaMemcpyDeviceToHost, bytes, pinned, threads);
  const auto rate = [bytes](const std::function<void()>& copies) {
    return median_rate(bytes, [&] { return seconds_of(copies); });
  };
  const auto both = [&] {
    // A copy of pageable memory blocks its caller, so the other way needs a thread.
    auto other = std::async(std::launch::async, [&] { up.copy(); });
    down.copy();
    other.get();
  };
  return {rate([&] { up.copy(); }), rate([&] { down.copy(); }), rate(both)};
}

}  // namespace

ProbeResult::Gpu measure_gpu(int number, std::size_t threads) {
  const auto on_own_thread = [=] {
    check(cudaSetDevice(number), "cudaSetDevice");
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
    return ProbeResult::Gpu{.number = number,
                            .name = properties.name,
                            .memory_bytes = properties.totalGlobalMem,
                            .copy_engines = properties.asyncEngineCount,
                            .pinned = measure_copies(probe_bytes, true, threads),
                            .pageable = measure_copies(probe_bytes / 4, false, threads)};
  };
  return std::async(std::launch::async, on_own_thread).get();
}

}  // namespace planeflow::detail
