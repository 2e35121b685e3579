#include "ranks/team.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "device.hpp"
#include "host/threads.hpp"

namespace planeflow::detail {
namespace {

Neighbours meet_neighbours(Team& team) {
  struct Place {
    std::array<char, 256> machine;
    cpu_set_t cores;
  } own{};
  gethostname(own.machine.data(), own.machine.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  const auto places = team.gather({reinterpret_cast<const char*>(&own), sizeof own});

  Neighbours neighbours{.local_ranks = 0};
  std::size_t sharing = 0;
  for (std::size_t rank = 0; rank < places.size(); ++rank) {
    Place other{};
    std::memcpy(&other, places[rank].data(), sizeof other);
    if (other.machine != own.machine) continue;
    ++neighbours.local_ranks;
    if (rank < team.rank()) ++neighbours.local_rank;
    CPU_AND(&other.cores, &other.cores, &own.cores);
    if (CPU_COUNT(&other.cores) > 0) ++sharing;
  }
  const std::size_t threads =
      std::min(usable_threads() / std::max<std::size_t>(sharing, 1),
               cpu_quota() / std::max<std::size_t>(neighbours.local_ranks, 1));
  neighbours.threads = std::max<std::size_t>(threads, 1);
  return neighbours;
}

}  // namespace

std::size_t share_begin(std::span<const double> costs, std::size_t rank, std::size_t ranks) {
  if (rank >= ranks) return costs.size();
  const double edge = std::accumulate(costs.begin(), costs.end(), 0.0) * static_cast<double>(rank) /
                      static_cast<double>(ranks);
  // An item goes to the rank that has its middle.
  std::size_t item = 0;
  for (double before = 0; item < costs.size() && before + costs[item] / 2 < edge; ++item)
    before += costs[item];
  return item;
}

Config config_for_rank(Config config, const Neighbours& neighbours, int visible) {
  if (!config.host_threads) config.host_threads = neighbours.threads;
  if (visible == 0) return config;
  std::vector<int> all = config.devices;
  const bool takes_one = all.empty();
  if (takes_one || all.front() == Config::all_devices) {
    all.resize(static_cast<std::size_t>(visible));
    std::iota(all.begin(), all.end(), 0);
  }
  config.devices.clear();
  for (std::size_t i = neighbours.local_rank % all.size(); i < all.size();
       i += neighbours.local_ranks) {
    config.devices.push_back(all[i]);
    if (takes_one) break;
  }
  return config;
}

Config config_for_rank(const Config& config, Team& team) {
  return config_for_rank(config, meet_neighbours(team),
                         config.backend == Backend::host ? 0 : count_cuda_devices());
}

}  // namespace planeflow::detail
