#include <fmt/format.h>
#include <unistd.h>

#include <numeric>
#include <utility>

#include <planeflow/config.hpp>
#include <planeflow/detail/sizes.hpp>
#include <planeflow/machine.hpp>

#include "base/available_memory.hpp"
#include "cuda/context.hpp"
#include "cuda/event.hpp"

namespace planeflow::detail {
namespace {

constexpr int oldest_architecture = 75;

class CudaDevice final : public Device {
 public:
  CudaDevice(int number, const Driver& driver, std::string name)
      : context_(std::make_shared<Context>(number, driver)),
        name_(std::move(name)),
        copies_(context_->make_stream(false)),
        follower_(context_->make_stream(true)) {}

  [[nodiscard]] int number() const override { return context_->number(); }
  [[nodiscard]] std::string name() const override { return name_; }

  std::size_t free_bytes() override {
    const Context::Current current(*context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    int shares_host_memory = 0;
    check(cudaDeviceGetAttribute(&shares_host_memory, cudaDevAttrIntegrated, number()),
          "cudaDeviceGetAttribute");
    // There CUDA counts the page cache as used, although the system gives it up when asked.
    return shares_host_memory != 0 ? std::max(free, available_memory()) : free;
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

  Owned pin(std::byte* data, std::size_t bytes, bool only_read) override {
    const Context::Current current(*context_);
    constexpr unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
    cudaError_t status = cudaHostRegister(data, bytes, flags);
    // Only where it must be: somebody else may write what this caller only reads.
    if (status != cudaSuccess && only_read) {
      ignore(status);
      status = cudaHostRegister(data, bytes, flags | cudaHostRegisterReadOnly);
    }
    if (status != cudaSuccess) {
      check(status, fmt::format("pinning {} with cudaHostRegister", rounded_size(bytes)).c_str());
    }
    return owned(data, cudaHostUnregister);
  }

  Location locate(const std::byte* data, std::size_t bytes) override {
    const Context::Current current(*context_);
    const Context::Allocation found = context_->allocation_of(data);
    if (found.is_managed != 0) return locate_managed(data);
    if (found.type == CU_MEMORYTYPE_DEVICE) {
      return {.kind = Location::Kind::device, .device = found.device};
    }
    // A copy across a registration's edge fails.
    if (found.type != CU_MEMORYTYPE_HOST || !found.covers(data, bytes)) return {};
    return {.kind = Location::Kind::pinned,
            .mapped = found.mapped,
            .read_only = context_->is_read_only(data)};
  }

  std::unique_ptr<Stream> make_stream(const std::string& name) override {
    return make_cuda_stream(context_, name);
  }

  void with_current(const std::function<void()>& function) override {
    const Context::Current current(*context_);
    function();
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    const Context::Current current(*context_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, copies_.get()), "a copy");
    check(cudaStreamSynchronize(copies_.get()), "a copy");
  }

  std::unique_ptr<Event> mark(CUstream_st* stream, bool per_thread) override {
    const Context::Current current(*context_);
    if (stream == nullptr) stream = per_thread ? cudaStreamPerThread : cudaStreamLegacy;
    // An event in the default stream, or a query of it, would hold up every lane. The follower
    // waits for that stream as any blocking one does, and nothing waits for the follower.
    if (stream == cudaStreamLegacy) {
      auto end = std::make_unique<CudaEvent>(context_, follower_.get(), false);
      return end->done() ? nullptr : std::move(end);
    }
    if (has_ended(cudaStreamQuery(stream))) return nullptr;
    if (stream == cudaStreamPerThread || context_->has(stream)) {
      return std::make_unique<CudaEvent>(context_, stream, false);
    }
    check(cudaStreamSynchronize(stream), "work on the GPU");
    return nullptr;
  }

  void await_callers_device() override {
    check(cudaStreamSynchronize(cudaStreamLegacy), "work on the default stream");
  }

 private:
  /// CUDA does not say where managed pages are, only where they were asked to be.
  static Location locate_managed(const std::byte* data) {
    for (const auto asked :
         {cudaMemRangeAttributeLastPrefetchLocation, cudaMemRangeAttributePreferredLocation}) {
      int device = cudaInvalidDeviceId;
      ignore(cudaMemRangeGetAttribute(&device, sizeof device, asked, data, 1));
      if (device >= 0) return {.kind = Location::Kind::device, .device = device};
      if (device == cudaCpuDeviceId) break;
    }
    return {};
  }

  Owned owned(void* data, cudaError_t (*release)(void*)) const {
    return {static_cast<std::byte*>(data), [context = context_, release](std::byte* memory) {
              if (context->is_in_forked_child()) return;
              const Context::Current current(*context);
              ignore(release(memory));
            }};
  }

  std::shared_ptr<Context> context_;
  std::string name_;
  StreamHandle copies_;
  StreamHandle follower_;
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
  const std::optional<Driver> driver = Driver::loaded();
  if (!driver) check(cudaErrorSharedObjectSymbolNotFound, "finding the driver's functions");
  return std::make_shared<CudaDevice>(number, *driver, properties.name);
}

/// 0 before CUDA has been started, and in a forked child.
int count_started(const Driver& driver) {
  int count = 0;
  return driver.count_devices(&count) == CUDA_SUCCESS ? count : 0;
}

}  // namespace

bool is_cuda_slow_to_start() {
  const std::optional<Driver> driver = Driver::loaded();
  if (driver && count_started(*driver) > 0) return false;
  // The second is the driver's file under Windows' subsystem for Linux.
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

std::shared_ptr<Device> started_cuda_device() {
  const std::optional<Driver> driver = Driver::loaded();
  if (!driver) return nullptr;
  for (int number = 0, count = count_started(*driver); number < count; ++number) {
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    if (driver->get_device(&device, number) == CUDA_SUCCESS)
      driver->context_state(device, &flags, &active);
    try {
      if (active != 0) return std::make_shared<CudaDevice>(number, *driver, "");
    } catch (const EngineError&) {
      return nullptr;
    }
  }
  return nullptr;
}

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

  int current = 0;
  const cudaError_t started = cudaGetDevice(&current);
  if (started == cudaErrorInitializationError) {
    ignore(started);
    return {{}, "CUDA does not start, as happens after a fork from a process that has used it"};
  }
  check(started, "cudaGetDevice");

  std::vector<int> wanted = numbers.empty() ? std::vector{current} : numbers;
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
