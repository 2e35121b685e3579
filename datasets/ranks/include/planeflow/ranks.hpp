#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace planeflow {

/// The processes that share a run. As it stands here, it is one process alone. `mpi::ranks` and
/// `join_launcher` give those of MPI, and a subclass can use any other way to exchange bytes.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// This process's number, from 0, and how many there are.
  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }
  /// Every rank calls it, and gets what each gave, in the order of the ranks.
  virtual std::vector<std::string> gather(const std::string& own) { return {own}; }
};

/// The number that a launcher such as mpirun or srun gave this process, or 0 without one. It does
/// not start MPI.
std::size_t launcher_rank();

/// The processes that a launcher started together with this one. Only if there are others does it
/// load libplaneflow-mpi.so, from the program's run path, and start MPI, which ends with the
/// result. MPI can start once in each rank. Throws an `Error` if the library cannot be loaded, or
/// if the launcher belongs to another MPI.
std::unique_ptr<Ranks> join_launcher();

}  // namespace planeflow
