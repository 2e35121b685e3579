#include "system.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <tbb/parallel_for.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <stdexcept>

namespace bench {
namespace {

std::size_t status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::size_t kibibytes = 0;
  for (std::string word; status >> word && word != key;) {
  }
  status >> kibibytes;
  return kibibytes * KiB;
}

}  // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double seconds_of(const std::function<void()>& action) {
  const double began = now();
  action();
  return now() - began;
}

std::string run_program(const std::vector<std::string>& arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    pointers[i] = const_cast<char*>(arguments[i].c_str());
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  int status = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string printed;
  std::array<char, 4096> buffer{};
  for (ssize_t bytes = 0; (bytes = read(ends[0], buffer.data(), buffer.size())) > 0;) {
    printed.append(buffer.data(), static_cast<std::size_t>(bytes));
  }
  close(ends[0]);
  if (status == 0) waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error(arguments[0] + " " + arguments[1] + " failed");
  return printed;
}

std::filesystem::path own_folder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path();
}

std::size_t peak_growth(const std::function<void()>& action) {
  // This sets the high-water mark back to the present size.
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("cannot reset the peak of this process's memory");
  }
  const std::size_t before = status_bytes("VmRSS:");
  action();
  return std::max(status_bytes("VmHWM:"), before) - before;
}

void in_parallel(std::size_t count, std::size_t step,
                 const std::function<void(std::size_t, std::size_t)>& visit) {
  tbb::parallel_for(std::size_t{0}, count, step,
                    [&](std::size_t first) { visit(first, std::min(first + step, count)); });
}

pf::HostArray<float> touched_array(std::size_t size) {
  pf::HostArray<float> memory(size);
  in_parallel(size, 2 * MiB / sizeof(float), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; i += 4 * KiB / sizeof(float)) memory[i] = 0;
  });
  return memory;
}

}  // namespace bench
