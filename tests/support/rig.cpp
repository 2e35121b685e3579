#include "support/rig.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "engine.hpp"

namespace planeflow::test {

std::ostream& operator<<(std::ostream& out, Machine machine) {
  return out << std::array{"host", "simulated", "gpu"}.at(static_cast<std::size_t>(machine));
}

Rig::Rig(Machine machine, Config config, const std::vector<Behaviour>& devices,
         const detail::Geometry& geometry)
    : machine_(machine) {
  detail::Devices opened;
  if (machine == Machine::host) {
    config.backend = Backend::host;
  } else if (machine == Machine::gpu) {
    opened = detail::open_cuda_devices(std::vector<int>(devices.size(), 0));
  } else {
    const auto host = std::make_shared<SimulatedDevice::HostMemory>();
    for (const Behaviour& behaviour : devices) {
      const auto number = static_cast<int>(devices_.size());
      opened.list.push_back(
          devices_.emplace_back(std::make_shared<SimulatedDevice>(number, behaviour, host)));
    }
  }
  if (!opened.list.empty()) gpu_ = opened.list.front();
  pipeline_ =
      detail::PipelineAccess::make(std::make_unique<detail::Engine>(config, opened, geometry));
}

Rig::~Rig() {
  close();
  for (const auto& device : devices_) {
    const Tally left = device->tally();
    EXPECT_EQ(left.device_bytes, 0U) << "device memory has leaked";
    EXPECT_EQ(left.pinned_bytes, 0U) << "pinned memory has leaked";
    EXPECT_EQ(left.streams, 0U) << "a stream has leaked";
  }
}

detail::Owned Rig::pin(void* data, std::size_t bytes) {
  if (machine_ == Machine::host || bytes == 0) return nullptr;
  if (machine_ == Machine::gpu) return detail::pin_range(data, bytes);
  return device().pin(static_cast<std::byte*>(data), bytes, false);
}

void require_gpu() {
  const detail::Devices devices = detail::open_cuda_devices({});
  if (!devices.list.empty()) return;
  if (std::getenv("PLANEFLOW_REQUIRE_GPU") != nullptr) FAIL() << "no GPU: " << devices.why_none;
  GTEST_SKIP() << "no GPU: " << devices.why_none;
}

testing::AssertionResult refuses(Kind kind, const std::vector<std::string>& parts,
                                 const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    const auto is_there = [&](const auto& part) { return message.find(part) != std::string::npos; };
    if (error.kind() == kind && std::ranges::all_of(parts, is_there)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "kind " << static_cast<int>(error.kind()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "planeflow-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::write(const std::string& name, const std::string& bytes) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string Folder::read(const std::string& name) const {
  return (std::ostringstream() << std::ifstream(path_ / name, std::ios::binary).rdbuf()).str();
}

std::vector<std::string> Folder::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::size_t resident_bytes() {
  std::size_t size = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream("/proc/self/statm") >> size >> resident >> shared;
  return (resident - shared) * detail::page_bytes;
}

}  // namespace planeflow::test
