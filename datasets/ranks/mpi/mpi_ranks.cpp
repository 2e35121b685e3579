#include "mpi_ranks.hpp"

#include <chrono>
#include <numeric>
#include <thread>

namespace planeflow::detail {

std::size_t MpiRanks::rank() const {
  int rank = 0;
  MPI_Comm_rank(communicator_, &rank);
  return static_cast<std::size_t>(rank);
}

std::size_t MpiRanks::size() const {
  int size = 0;
  MPI_Comm_size(communicator_, &size);
  return static_cast<std::size_t>(size);
}

std::vector<std::string> MpiRanks::gather(const std::string& own) {
  const auto own_size = static_cast<int>(own.size());
  std::vector<int> sizes(size());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, communicator_, &request);
  // MPI's own wait spins, which would take a core from the ranks that still work.
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  std::vector<int> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  std::string all(static_cast<std::size_t>(starts.back() + sizes.back()), '\0');
  MPI_Allgatherv(own.data(), own_size, MPI_CHAR, all.data(), sizes.data(), starts.data(), MPI_CHAR,
                 communicator_);
  std::vector<std::string> each(sizes.size());
  for (std::size_t i = 0; i < each.size(); ++i) {
    each[i] = all.substr(static_cast<std::size_t>(starts[i]), static_cast<std::size_t>(sizes[i]));
  }
  return each;
}

}  // namespace planeflow::detail
