#include "ranks/shares.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include <planeflow/machine.hpp>

namespace planeflow::detail {
namespace {

struct Placement {
  std::array<char, 256> machine;
  cpu_set_t cores;
};

/// A device number that a rank may take, and the GPU behind it.
struct Candidate {
  int device;
  std::string gpu;
};

std::vector<Candidate> candidates(std::vector<int> asked, const std::vector<std::string>& visible) {
  if (asked.empty() || asked.front() == Config::all_devices) {
    asked.resize(visible.size());
    std::iota(asked.begin(), asked.end(), 0);
  }
  std::vector<Candidate> all;
  std::map<int, int> repeats;
  for (const int device : asked) {
    // A number without a GPU is left for the pipeline to refuse. A repeated one counts anew.
    const auto index = static_cast<std::size_t>(device);
    all.push_back({device, (index < visible.size() ? visible[index] : std::to_string(device)) +
                               '/' + std::to_string(repeats[device]++)});
  }
  return all;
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

std::vector<int> devices_for_rank(const std::vector<int>& asked,
                                  const std::vector<std::vector<std::string>>& visible,
                                  std::size_t rank) {
  if (visible[rank].empty()) return asked;
  std::vector<std::size_t> turns(visible.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::stable_sort(turns, {}, [&](std::size_t each) { return visible[each].size(); });

  // The ranks take turns, those with the least choice first. In the first round each takes the GPU
  // that has the fewest users. In later ones, they take those that are still free.
  std::map<std::string, std::size_t> users;
  std::vector<int> own;
  for (bool is_first_round = true, taken = true; taken; is_first_round = false) {
    taken = false;
    for (const std::size_t each : turns) {
      if (visible[each].empty()) continue;
      const Candidate best = std::ranges::min(candidates(asked, visible[each]), {},
                                              [&](const Candidate& one) { return users[one.gpu]; });
      if (!is_first_round && users[best.gpu] > 0) continue;
      ++users[best.gpu];
      taken = !asked.empty();
      if (each == rank) own.push_back(best.device);
    }
  }
  return own;
}

Config config_for_rank(Config config, Ranks& ranks) {
  Placement own{};
  gethostname(own.machine.data(), own.machine.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  std::string message(reinterpret_cast<const char*>(&own), sizeof own);
  if (config.backend != Backend::host) {
    for (const auto& gpu : visible_gpus()) message += gpu.uuid + ' ';
  }
  const std::vector<std::string> messages = ranks.gather(message);

  // Of the ranks on this machine.
  std::vector<std::vector<std::string>> visible;
  std::size_t local_rank = 0;
  std::size_t on_same_cores = 0;
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    Placement other{};
    std::memcpy(&other, messages[rank].data(), sizeof other);
    if (other.machine != own.machine) continue;
    if (rank < ranks.rank()) ++local_rank;
    std::istringstream uuids(messages[rank].substr(sizeof other));
    visible.emplace_back(std::istream_iterator<std::string>(uuids),
                         std::istream_iterator<std::string>());
    CPU_AND(&other.cores, &other.cores, &own.cores);
    if (CPU_COUNT(&other.cores) > 0) ++on_same_cores;
  }
  const std::size_t threads = std::min(usable_threads() / std::max<std::size_t>(on_same_cores, 1),
                                       cpu_quota() / visible.size());
  config.host_threads = config.host_threads.value_or(std::max<std::size_t>(threads, 1));
  config.devices = devices_for_rank(config.devices, visible, local_rank);
  return config;
}

}  // namespace planeflow::detail
