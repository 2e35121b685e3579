#pragma once

#include <mpi.h>

#include <planeflow/ranks.hpp>

namespace planeflow::detail {

/// A failing call ends the run, as MPI has it by default.
class MpiRanks : public Ranks {
 public:
  explicit MpiRanks(MPI_Comm communicator) : communicator_(communicator) {}

  [[nodiscard]] std::size_t rank() const override;
  [[nodiscard]] std::size_t size() const override;
  std::vector<std::string> gather(const std::string& own) override;

 private:
  MPI_Comm communicator_;
};

}  // namespace planeflow::detail
