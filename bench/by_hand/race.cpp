#include "by_hand/race.hpp"

#include <algorithm>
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

std::size_t best_chunk(const Race& race, std::size_t rounds) {
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (const std::size_t chunk : chunks_to_try(race)) {
    std::vector<double> seconds(rounds);
    for (double& each : seconds) each = seconds_of([&] { race.by_hand(chunk); });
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
  std::size_t chunk = 0;
  pf::Pipeline pipeline(suite.config);
  pf::Report report;
  std::vector<Contender> contenders{
      {race.name + ": planeflow",
       [&] { return race.checked([&] { report = race.planeflow(pipeline); }); }},
      {race.name + ": by hand", [&] {
         if (chunk == 0) chunk = best_chunk(race, std::max<std::size_t>(rounds / 8, 3));
         return race.checked([&] { race.by_hand(chunk); });
       }}};
  std::optional<pf::Pipeline> lean;
  if (race.with_options) {
    pf::Config config = suite.config;
    config.streams = 3;
    lean.emplace(config);
    contenders.push_back(
        {race.name + ": planeflow, 3 streams, untimed",
         [&] { return race.checked([&] { race.with_options(*lean, {.time_steps = false}); }); }});
  }
  const auto times = suite.time_in_turn(contenders, bytes, rounds);
  if (report.chunks > 0) suite.figure(race.name + ", planeflow's chunks", double(report.chunks));
  if (chunk > 0)
    suite.figure(race.name + ", the rival's chunks", double(divide_up(race.items, chunk)));
  suite.figure(race.name + ", times the rival's time", times[0] / times[1]);
  if (lean) suite.figure(race.name + ", the same with 3 streams, untimed", times[2] / times[1]);
}

}  // namespace bench
