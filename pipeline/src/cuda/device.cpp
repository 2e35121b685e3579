#include <fmt/format.h>

#include <numeric>
#include <utility>

#include <planeflow/config.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/machine.hpp>

#include "cuda/context.hpp"

namespace planeflow::detail {
namespace {

constexpr int oldest_architecture = 75;

class CudaDevice final : public Device {
 public:
  CudaDevice(int number, std::string name)
      : context_(std::make_shared<Context>(number)), name_(std::move(name)) {}

  [[nodiscard]] int number() const override { return context_->number(); }
  [[nodiscard]] std::string name() const override { return name_; }

  std::size_t free_bytes() override {
    const Context::Current current(*context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return free;
  }

  Owned allocate(std::size_t bytes) override {
    const Context::Current current(*context_);
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, bytes);
    if (status == cudaErrorMemoryAllocation) {
      ignore(status);
      throw EngineError(Error::Kind::out_of_memory,
                        fmt::format("cannot allocate {} on GPU {}, which has {} free",
                                    rounded_size(bytes), number(), rounded_size(free_bytes())));
    }
    check(status, "cudaMalloc");
    return owned(data, cudaFree);
  }

  Owned pin(std::byte* data, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped),
          fmt::format("pinning {} with cudaHostRegister", rounded_size(bytes)).c_str());
    return owned(data, cudaHostUnregister);
  }

  Location locate(const std::byte* data, std::size_t bytes) override {
    const Context::Current current(*context_);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
    if (attributes.type == cudaMemoryTypeDevice) return {Location::Kind::device};
    // The attributes describe one address, and a copy across a registration's edge fails.
    if (attributes.type != cudaMemoryTypeHost || !context_->covers(data, bytes)) return {};
    return {Location::Kind::pinned, static_cast<std::byte*>(attributes.devicePointer)};
  }

  std::unique_ptr<Stream> make_stream(const std::string& name) override {
    return make_cuda_stream(context_, name);
  }

  void with_current(const std::function<void()>& function) override {
    const Context::Current current(*context_);
    function();
  }

  void await_thread_stream() override {
    const Context::Current current(*context_);
    check(cudaStreamSynchronize(cudaStreamPerThread), "work on the thread's default stream");
  }

 private:
  Owned owned(void* data, cudaError_t (*release)(void*)) const {
    return {static_cast<std::byte*>(data), [context = context_, release](std::byte* memory) {
              const Context::Current current(*context);
              ignore(release(memory));
            }};
  }

  std::shared_ptr<Context> context_;
  std::string name_;
};

int attribute(cudaDeviceAttr which, int number) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, number), "cudaDeviceGetAttribute");
  return value;
}

std::shared_ptr<Device> open_device(int number) {
  const int architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor, number) +
                           attribute(cudaDevAttrComputeCapabilityMinor, number);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
  if (architecture < oldest_architecture) {
    throw EngineError(Error::Kind::no_device,
                      fmt::format("{} is sm_{}, and planeflow needs sm_{} or later",
                                  properties.name, architecture, oldest_architecture));
  }
  return std::make_shared<CudaDevice>(number, properties.name);
}

}  // namespace

Devices open_cuda_devices(const std::vector<int>& numbers) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  ignore(status);
  if (status == cudaErrorInsufficientDriver) {
    return {{},
            fmt::format("there is no NVIDIA driver, or it is too old for CUDA {}",
                        CUDART_VERSION / 1000)};
  }
  if (status != cudaSuccess || count == 0) {
    return {{}, cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status)};
  }

  std::vector<int> wanted = numbers;
  if (wanted.empty()) check(cudaGetDevice(&wanted.emplace_back()), "cudaGetDevice");
  if (wanted.front() == Config::all_devices) {
    wanted.resize(static_cast<std::size_t>(count));
    std::iota(wanted.begin(), wanted.end(), 0);
  }
  Devices devices;
  for (const int number : wanted) {
    if (number >= count) {
      throw Error(
          Error::Kind::invalid_config,
          fmt::format("devices names GPU {}, but the visible ones are 0 to {}", number, count - 1));
    }
    try {
      devices.list.push_back(open_device(number));
    } catch (const EngineError& error) {
      return {{}, fmt::format("GPU {} cannot be used: {}", number, error.what())};
    }
  }
  return devices;
}

}  // namespace planeflow::detail

std::vector<planeflow::Gpu> planeflow::visible_gpus() {
  int count = 0;
  detail::ignore(cudaGetDeviceCount(&count));
  std::vector<Gpu> gpus;
  for (int number = 0; number < count; ++number) {
    cudaDeviceProp properties{};
    detail::check(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
    std::string uuid;
    for (const char byte : properties.uuid.bytes) {
      uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    gpus.push_back({number, properties.name, uuid, properties.totalGlobalMem});
  }
  return gpus;
}
