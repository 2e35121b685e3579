// `join_launcher` loads this only for several ranks, so that other runs neither need nor start MPI.

#include "mpi_ranks.hpp"

namespace {

class World final : public planeflow::detail::MpiRanks {
 public:
  World() : MpiRanks(MPI_COMM_WORLD) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override { MPI_Finalize(); }
};

}  // namespace

extern "C" planeflow::Ranks* planeflow_join_world() { return new World; }
