#pragma once

// How the processes of one run share its items and their machines. mpi/ supplies the messages.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <planeflow/config.hpp>

namespace planeflow::detail {

/// As it stands here, a team of one.
class Team {
 public:
  virtual ~Team() = default;

  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }
  /// Every rank calls it, and gets what each gave.
  virtual std::vector<std::string> gather(const std::string& own) { return {own}; }
  /// Ends all ranks with this exit status, if there are others.
  virtual void abort(int /*status*/) {}
};

/// Where the run of items that this rank takes begins; for `rank == ranks`, their end. Runs follow
/// one another, and their costs differ by little more than one item's.
std::size_t share_begin(std::span<const double> costs, std::size_t rank, std::size_t ranks);

/// What a rank finds on its machine.
struct Neighbours {
  /// Its place among the ranks there, and their number.
  std::size_t local_rank = 0;
  std::size_t local_ranks = 1;
  /// Its share of the cores that it may use.
  std::size_t threads = 1;
};

/// Deals the GPUs that `config` names, of `visible` ones, among a machine's ranks, and limits
/// automatic threads to this rank's share.
Config config_for_rank(Config config, const Neighbours& neighbours, int visible);

/// The same on this machine as it is. Every rank calls it.
Config config_for_rank(const Config& config, Team& team);

}  // namespace planeflow::detail
