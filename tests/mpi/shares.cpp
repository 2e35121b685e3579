// Run under mpirun: the ranks' shares of a job add up to the whole.

#include <numeric>
#include <vector>

#include <planeflow/mpi.hpp>
#include <planeflow/planeflow.hpp>

namespace pf = planeflow;

int main() try {
  MPI_Init(nullptr, nullptr);
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1);
  const auto [first, count] = pf::mpi::share(values);
  pf::Pipeline pipeline(pf::mpi::config_for_rank({.backend = pf::Backend::host}));
  std::vector<double> doubled(count);
  pipeline.run(pf::elementwise([](double x) { return 2 * x; }),
               pf::input(values.data() + first, count, 1), pf::output(doubled));
  const double own = std::reduce(doubled.begin(), doubled.end());
  double all = 0;
  int ranks = 0;
  MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Finalize();
  return all == 1001'000 && std::abs(own - all / ranks) <= 2000 ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
