#include <planeflow/mpi.hpp>

#include <algorithm>
#include <cmath>

#include <planeflow/error.hpp>

#include "mpi_team.hpp"

namespace planeflow::mpi {

Share share(std::span<const double> costs, MPI_Comm communicator) {
  if (!std::ranges::all_of(costs, [](double cost) { return cost >= 0 && std::isfinite(cost); })) {
    throw Error(Error::Kind::invalid_argument, "a cost is negative or not finite");
  }
  const detail::MpiTeam team(communicator);
  const std::size_t first = detail::share_begin(costs, team.rank(), team.size());
  return {first, detail::share_begin(costs, team.rank() + 1, team.size()) - first};
}

Config config_for_rank(const Config& config, MPI_Comm communicator) {
  detail::MpiTeam team(communicator);
  return detail::config_for_rank(config, team);
}

}  // namespace planeflow::mpi
