#pragma once

#include <mpi.h>

#include "ranks/team.hpp"

namespace planeflow::detail {

/// A failing call ends the run, as MPI has it by default.
class MpiTeam : public Team {
 public:
  explicit MpiTeam(MPI_Comm communicator) : communicator_(communicator) {}

  [[nodiscard]] std::size_t rank() const override;
  [[nodiscard]] std::size_t size() const override;
  std::vector<std::string> gather(const std::string& own) override;
  void abort(int status) override { MPI_Abort(communicator_, status); }

 private:
  MPI_Comm communicator_;
};

}  // namespace planeflow::detail
