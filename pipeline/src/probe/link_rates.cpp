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

  [[nodiscard]] const HostArray<std::byte>& host() const { return host_; }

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

/// Downloads go round a buffer as large as the staging, and the threads drain it without waiting.
double measure_staged_download(std::size_t threads) {
  OneWay down(cudaMemcpyDeviceToHost, Config().pinned_budget / 2, true, threads);
  HostArray<std::byte> to = touched_array(2 * probe_bytes, threads);
  const auto both = [&] {
    auto link = std::async(std::launch::async, [&] {
      for (std::size_t done = 0; done < to.size(); done += down.host().size()) down.copy();
    });
    drain_in_parallel(to, down.host(), threads);
    link.get();
  };
  return median_rate(to.size(), [&] { return seconds_of(both); });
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
                            .pageable = measure_copies(probe_bytes / 4, false, threads),
                            .staged_download = measure_staged_download(threads)};
  };
  return std::async(std::launch::async, on_own_thread).get();
}

}  // namespace planeflow::detail
