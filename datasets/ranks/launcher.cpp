#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <optional>

#include <planeflow/error.hpp>
#include <planeflow/ranks.hpp>

namespace planeflow {
namespace {

struct Launch {
  std::size_t rank = 0;
  std::optional<std::size_t> size = 1;
};

std::optional<std::size_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : std::optional(std::strtoul(text, nullptr, 10));
}

Launch find_launch() {
  // Open MPI's variables, and those of the two interfaces through which other launchers start
  // ranks. PMIx has none for the size, but Slurm has.
  for (const auto& [rank, size] :
       {std::array{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        std::array{"PMI_RANK", "PMI_SIZE"}, std::array{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}) {
    if (const auto own = number_in(rank)) return {*own, number_in(size)};
  }
  return {};
}

}  // namespace

std::size_t launcher_rank() { return find_launch().rank; }

std::unique_ptr<Ranks> join_launcher() {
  const Launch launch = find_launch();
  if (launch.size == 1U) return std::make_unique<Ranks>();
  // Open MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libplaneflow-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "planeflow_join_world") : nullptr;
  if (join == nullptr) {
    throw Error(Error::Kind::io,
                std::string("an MPI launcher started this, but planeflow's MPI part cannot be "
                            "loaded: ") +
                    dlerror() + "; with --no-mpi each process works alone");
  }
  std::unique_ptr<Ranks> ranks(reinterpret_cast<Ranks* (*)()>(join)());
  if (ranks->size() == 1 && (launch.size || launch.rank > 0)) {
    throw Error(Error::Kind::invalid_config,
                "the launcher started " + (launch.size ? std::to_string(*launch.size) : "several") +
                    " ranks, but MPI sees this one alone, so the launcher belongs to another MPI "
                    "than planeflow was built with; use that MPI's mpirun or srun --mpi=pmix, or "
                    "give --no-mpi to let each process work alone");
  }
  return ranks;
}

}  // namespace planeflow
