#include <planeflow/mpi.hpp>

#include <algorithm>
#include <cmath>

#include <planeflow/error.hpp>

#include "mpi_ranks.hpp"
#include "ranks/shares.hpp"

namespace planeflow::mpi {

Share share(std::span<const double> costs, MPI_Comm communicator) {
  if (!std::ranges::all_of(costs, [](double cost) { return cost >= 0 && std::isfinite(cost); })) {
    throw Error(Error::Kind::invalid_argument, "a cost is negative or not finite");
  }
  const detail::MpiRanks all(communicator);
  const std::size_t first = detail::share_begin(costs, all.rank(), all.size());
  return {first, detail::share_begin(costs, all.rank() + 1, all.size()) - first};
}

Config config_for_rank(const Config& config, MPI_Comm communicator) {
  detail::MpiRanks all(communicator);
  return detail::config_for_rank(config, all);
}

std::unique_ptr<Ranks> ranks(MPI_Comm communicator) {
  return std::make_unique<detail::MpiRanks>(communicator);
}

}  // namespace planeflow::mpi
