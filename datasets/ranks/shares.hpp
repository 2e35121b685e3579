#pragma once

// How the processes of one run share its items and their machines.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <planeflow/config.hpp>
#include <planeflow/ranks.hpp>

namespace planeflow::detail {

/// Where the run of items that this rank takes begins; for `rank == ranks`, their end. Runs follow
/// one another, and their costs differ by little more than one item's.
std::size_t share_begin(std::span<const double> costs, std::size_t rank, std::size_t ranks);

/// The devices of one of a machine's ranks, out of those that `Config::devices` has `asked` for.
/// `visible` has the UUIDs of each rank's GPUs, in the order of that rank's own device numbers.
std::vector<int> devices_for_rank(const std::vector<int>& asked,
                                  const std::vector<std::vector<std::string>>& visible,
                                  std::size_t rank);

/// `config` with this rank's GPUs and, unless it sets the threads, its share of the cores. Every
/// rank calls it.
Config config_for_rank(Config config, Ranks& ranks);

}  // namespace planeflow::detail
