#pragma once

// For nvcc 12.2, this has to come before GoogleTest includes <variant>.
// clang-format off
#include <planeflow/detail/variant.hpp>
// clang-format on
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "schedule/device_backend.hpp"
#include "support/simulated_device.hpp"

namespace planeflow::test {

using detail::GiB;
using detail::KiB;
using detail::MiB;
using Kind = Error::Kind;

enum class Machine { host, simulated, gpu };
std::ostream& operator<<(std::ostream& out, Machine machine);

/// A pipeline on one of the three machines. Simulated devices must be empty when it is destroyed.
class Rig {
 public:
  /// A simulated machine has a device for each behaviour.
  explicit Rig(Machine machine, Config config = {}, const std::vector<Behaviour>& devices = {{}},
               const detail::Geometry& geometry = {});
  ~Rig();

  Pipeline& operator*() { return *pipeline_; }
  Pipeline* operator->() { return &*pipeline_; }
  [[nodiscard]] Machine machine() const { return machine_; }
  SimulatedDevice& device(std::size_t index = 0) { return *devices_.at(index); }

  /// Pins memory for this machine while the result lives.
  detail::Owned pin(void* data, std::size_t bytes);
  /// The first GPU, real or simulated; null on the host.
  [[nodiscard]] detail::Device* gpu() const { return gpu_.get(); }
  void close() { pipeline_.reset(); }

 private:
  Machine machine_;
  std::vector<std::shared_ptr<SimulatedDevice>> devices_;
  std::shared_ptr<detail::Device> gpu_;
  std::optional<Pipeline> pipeline_;
};

/// A copy of some values in the memory of a rig's GPU, or on the host where it has none.
template <class T>
class OnDevice {
 public:
  OnDevice(const Rig& rig, std::span<const T> values)
      : gpu_(rig.gpu()),
        memory_(gpu_ != nullptr ? gpu_->allocate(values.size_bytes() + 1)
                                : detail::map_pages(values.size_bytes() + 1)),
        size_(values.size()) {
    copy(data(), values.data());
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }
  [[nodiscard]] std::span<T> span() const { return {data(), size_}; }
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all(size_);
    copy(all.data(), data());
    return all;
  }

 private:
  void copy(T* to, const T* from) const {
    if (gpu_ != nullptr && size_ > 0)
      return gpu_->copy(detail::as_bytes(to), detail::as_bytes(from), size_ * sizeof(T));
    std::copy_n(from, size_, to);
  }

  detail::Device* gpu_;
  detail::Owned memory_;
  std::size_t size_;
};

/// Skips the test without a GPU, or fails it if PLANEFLOW_REQUIRE_GPU is set. For `SetUp`.
void require_gpu();

class GpuTest : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }
};

class MachineTest : public testing::TestWithParam<Machine> {
 protected:
  void SetUp() override {
    if (GetParam() == Machine::gpu) require_gpu();
  }
};

#define PLANEFLOW_TEST_ON(suite, ...)  \
  class suite : public MachineTest {}; \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())
#define PLANEFLOW_TEST_EVERYWHERE(suite) \
  PLANEFLOW_TEST_ON(suite, Machine::host, Machine::simulated, Machine::gpu)

/// Whether `action` throws an `Error` of this kind whose message has all of these parts.
testing::AssertionResult refuses(Kind kind, const std::vector<std::string>& parts,
                                 const std::function<void()>& action);

/// A stage for the host and the simulated device that runs `kernel(chunk, arguments...)`.
template <class... Arguments, class Kernel>
auto plain_stage(Kernel kernel) {
  return overload(
      [kernel](const CudaChunk& chunk, Arguments... arguments) {
        SimulatedDevice::launch(chunk, [=] { kernel(chunk, arguments...); });
      },
      [kernel](const HostChunk& chunk, Arguments... arguments) { kernel(chunk, arguments...); });
}

/// A folder that goes with the test.
class Folder {
 public:
  Folder();
  ~Folder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  /// Hidden ones too, sorted.
  [[nodiscard]] std::vector<std::string> files() const;

 private:
  std::filesystem::path path_;
};

/// The process's anonymous memory that is in RAM.
std::size_t resident_bytes();

}  // namespace planeflow::test
