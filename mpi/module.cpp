// The command line loads this only under a launcher, so that other runs neither need nor start MPI.

#include "mpi_team.hpp"

namespace {

class World final : public planeflow::detail::MpiTeam {
 public:
  World() : MpiTeam(MPI_COMM_WORLD) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override { MPI_Finalize(); }
};

}  // namespace

extern "C" planeflow::detail::Team* planeflow_join_world() { return new World; }
