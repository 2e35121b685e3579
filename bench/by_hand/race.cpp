#include "by_hand/race.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bench {
namespace {

/// The largest possible, its half, its quarter and so on.
std::vector<std::size_t> chunks_to_try(const Race& race) {
  std::size_t chunk =
      std::min(race.items, race.largest_chunk.value_or(largest_chunk_bytes / race.item_bytes));
  std::vector<std::size_t> chunks{chunk};
  // Beyond these limits the launches cost more than a shorter start and end can save.
  while (chunk > 1 && chunk * race.item_bytes >= 128 * KiB && race.items / chunk < 256) {
    chunks.push_back(chunk = divide_up(chunk, 2));
  }
  return chunks;
}

using Form = std::function<void(std::size_t)>;

std::size_t best_chunk(const Race& race, const Form& form, std::size_t rounds) {
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (const std::size_t chunk : chunks_to_try(race)) {
    std::vector<double> seconds(rounds);
    for (double& each : seconds) each = seconds_of([&] { form(chunk); });
    if (median(seconds) >= least) continue;
    least = median(seconds);
    best = chunk;
  }
  return best;
}

}  // namespace

bool wants_race(const Suite& suite, const std::string& name) {
  return suite.wants(name + ": planeflow") || suite.wants(name + ": by hand");
}

void run_race(Suite& suite, const Race& race) {
  const std::size_t bytes = race.items * race.item_bytes;
  const std::size_t rounds = std::clamp<std::size_t>(4 * GiB / bytes, 9, 300);
  pf::Pipeline pipeline(suite.config);
  pf::Report report;
  const auto trial_of = [&](const Form& form, std::size_t& chunk) {
    return [&] {
      if (chunk == 0) chunk = best_chunk(race, form, std::max<std::size_t>(rounds / 8, 3));
      return race.checked([&] { form(chunk); });
    };
  };
  std::size_t chunk = 0;
  std::size_t kernels_chunk = 0;
  std::vector<Contender> contenders{
      {race.name + ": planeflow",
       [&] { return race.checked([&] { report = race.planeflow(pipeline); }); }},
      {race.name + ": by hand", trial_of(race.by_hand, chunk)}};
  if (race.with_copy_kernels) {
    contenders.push_back({race.name + ": by hand, with copy kernels",
                          trial_of(race.with_copy_kernels, kernels_chunk)});
  }
  const auto times = suite.time_in_turn(contenders, bytes, rounds);
  if (report.chunks > 0) suite.figure(race.name + ", planeflow's chunks", double(report.chunks));
  if (chunk > 0)
    suite.figure(race.name + ", the rival's chunks", double(divide_up(race.items, chunk)));
  const double best = std::fmin(times[1], times.back());
  suite.figure(race.name + ", times the rival's time", times[0] / best);
  if (race.with_copy_kernels) suite.figure(race.name + ", us more", (times[0] - best) * 1e6);
}

}  // namespace bench
