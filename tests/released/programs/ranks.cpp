// Every name of planeflow::mpi, on any number of ranks.

#include <vector>

#include <planeflow/mpi.hpp>
#include <planeflow/planeflow.hpp>

#include "check.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const std::vector<double> costs(4 * static_cast<std::size_t>(ranks), 1.0);
  const auto [first, count] = pf::mpi::share(costs);
  CHECK(first == 4 * static_cast<std::size_t>(rank) && count == 4);
  const pf::mpi::Share alone = pf::mpi::share(costs, MPI_COMM_SELF);
  CHECK(alone.first == 0 && alone.count == costs.size());

  const pf::Config given{.backend = pf::Backend::host, .streams = 3};
  CHECK(pf::mpi::config_for_rank(given).streams == 3);
  CHECK(pf::mpi::config_for_rank(given, MPI_COMM_SELF).backend == pf::Backend::host);
  std::vector<int> values(count, rank);
  pf::Pipeline(pf::mpi::config_for_rank())
      .run(pf::elementwise([](int value) { return value + 1; }), pf::inout(values));
  CHECK(values == std::vector<int>(count, rank + 1));
  MPI_Finalize();
}
