#include "cli/ranks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>

namespace planeflow::cli {

std::unique_ptr<detail::Team> join_team() {
  // Open MPI's, and those of the two interfaces through which Slurm and other launchers start
  // ranks.
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (std::ranges::none_of(std::initializer_list{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                           is_set)) {
    return std::make_unique<detail::Team>();
  }
  // Found through the program's run path. Open MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libplaneflow-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "planeflow_join_world") : nullptr;
  if (join == nullptr) {
    throw Exit(
        Exit::failed,
        fmt::format("an MPI launcher started this, but planeflow's MPI part cannot be loaded: {}",
                    dlerror()));
  }
  return std::unique_ptr<detail::Team>(reinterpret_cast<detail::Team* (*)()>(join)());
}

Exit as_exit(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Exit& exit) {
    return exit;
  } catch (const Error& error) {
    Exit exit(Exit::failed, error.what());
    exit.is_about_data = error.kind() == Error::Kind::invalid_data;
    return exit;
  } catch (const std::bad_alloc&) {
    return {Exit::failed, "out of memory"};
  } catch (const std::filesystem::filesystem_error& error) {
    return {Exit::failed,
            fmt::format("cannot use {}: {}", error.path1().string(), error.code().message())};
  } catch (const std::exception& error) {
    return {Exit::failed, error.what()};
  }
}

void together(detail::Team& team, const std::function<void()>& step) {
  // The status as one byte, and then the message.
  std::string own;
  try {
    step();
  } catch (...) {
    const Exit exit = as_exit(std::current_exception());
    own = static_cast<char>(exit.status) + std::string(exit.what());
  }
  for (const std::string& each : team.gather(own)) {
    if (!each.empty()) throw SharedExit(static_cast<unsigned char>(each[0]), each.substr(1));
  }
}

}  // namespace planeflow::cli
