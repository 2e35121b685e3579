#pragma once

// The split that the command line uses under mpirun, for programs of your own. The caller starts
// and ends MPI.

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <span>

#include <planeflow/config.hpp>
#include <planeflow/ranks.hpp>

namespace planeflow::mpi {

/// A run of items. It is empty for some ranks if there are more of them than items.
struct Share {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// This rank's items. All ranks give the same costs, such as the planes' sizes. Sends no message.
Share share(std::span<const double> costs, MPI_Comm communicator = MPI_COMM_WORLD);

/// `config` with this rank's own GPUs and its share of the machine's cores. Every rank calls it.
Config config_for_rank(const Config& config = {}, MPI_Comm communicator = MPI_COMM_WORLD);

/// The communicator's processes, for `datasets::run`. The communicator must outlive the result.
std::unique_ptr<Ranks> ranks(MPI_Comm communicator = MPI_COMM_WORLD);

}  // namespace planeflow::mpi
