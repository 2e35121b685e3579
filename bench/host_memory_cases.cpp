// Downloads where the host's memory may be the limit: into a pool, and through rings of each size.

#include <fmt/format.h>

#include <deque>
#include <stdexcept>

#include <planeflow/ambiguity.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/wigner.hpp>

#include "cases.hpp"
#include "planes.hpp"
#include "ring_by_hand.hpp"

namespace bench {
namespace {

/// Each call borrows an array inside the clock, and gives it back.
Trial into_pool(PlaneJob& job, pf::Pipeline& pipeline, pf::HostPool& pool, bool& was_direct) {
  return [&] {
    pf::HostArray<float> planes;
    const double lending = seconds_of([&] { planes = pool.lend<float>(job.size()); });
    const auto run = [&] {
      was_direct = job.run(pipeline, std::span(planes)).modes[1] == pf::Report::Mode::pinned;
    };
    if (pool.pinned_bytes() > 0) return lending + job.checked(std::span(planes), run);
    // Spoiling a sample of fresh memory would fault its pages in.
    const double seconds = seconds_of(run);
    job.check(std::span(planes));
    return lending + seconds;
  };
}

/// Into a pool's memory and into pageable memory, beside the ceiling of each.
void into_reused_memory(Suite& suite, PlaneJob job) {
  const auto row = [&](const char* name) { return "pool, " + job.name + ": " + name; };
  pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
  job.warm(pipeline);
  pf::HostPool pool(job.bytes());
  bool was_direct = false;
  const Trial pooled = into_pool(job, pipeline, pool, was_direct);
  for (const char* call : {"the first call", "the second call"}) {
    suite.record(row(call), job.bytes(), {pooled()});
  }
  suite.attempt(row("pinning"), [&] {
    if (!was_direct) throw std::runtime_error("the second call was staged");
  });

  pf::HostArray<float> planes = touched_array(job.size());
  const auto times = suite.time_in_turn(
      {{row("from the third call on"), pooled},
       {row("reused pageable memory"), job.into_reused(pipeline, planes)},
       {row("the download alone"), link_alone(Direction::down, job.bytes())},
       {row("the download and a host copy, side by side"),
        ring_by_hand({.slot_bytes = 16 * MiB, .slots = 8, .in_step = false}, planes)}},
      job.bytes(), suite.runs);
  suite.figure(job.name + " into the pool, share of the download rate", times[2] / times[0]);
  suite.figure(job.name + " into pageable memory, share of the download rate", times[2] / times[1]);
  suite.figure(job.name + " into pageable memory, share of the slower of link and copy",
               times[3] / times[1]);
  fmt::print("{}", job.run(pipeline, std::span(planes)).text());
}

}  // namespace

void pooled_results(Suite& suite) { into_reused_memory(suite, main_job(suite)); }

void heavy_planes_to_the_host(Suite& suite) {
  into_reused_memory(suite, {"synchrosqueeze", squeezed_main_job(), suite.scaled(200), 65'536});
  into_reused_memory(suite, {"wigner", pf::Wigner{}, suite.scaled(200), 4096});
  into_reused_memory(suite, {"ambiguity", pf::Ambiguity{}, suite.scaled(200), 4096});
}

void ring_sizes(Suite& suite) {
  PlaneJob job("gaf", pf::Gaf{}, suite.scaled(500), 1024);
  pf::HostArray<float> planes = touched_array(job.size());
  std::vector<Contender> contenders{
      {"ring: the download alone", link_alone(Direction::down, job.bytes())}};
  std::deque<pf::Pipeline> pipelines;
  // Half of the budget is for downloads, in eight slots or more.
  for (const std::size_t mebibytes : {256U, 128U, 64U, 32U, 16U}) {
    pf::Config config = suite.config_for(pf::Backend::cuda);
    config.pinned_budget = mebibytes * MiB;
    contenders.push_back({fmt::format("ring: planeflow, pinned_budget {} MiB", mebibytes),
                          job.into_reused(pipelines.emplace_back(config), planes)});
  }
  const std::vector<std::pair<std::size_t, std::size_t>> shapes{
      {16384, 8}, {4096, 8}, {4096, 4}, {2048, 4}, {1024, 8}, {1024, 4}, {512, 8}};
  for (const bool streaming : {true, false}) {
    for (const auto& [kibibytes, slots] : shapes) {
      contenders.push_back({fmt::format("ring: by hand, {} slots of {} KiB, {} stores", slots,
                                        kibibytes, streaming ? "non-temporal" : "ordinary"),
                            ring_by_hand({kibibytes * KiB, slots, streaming}, planes)});
    }
  }
  const std::vector<double> times = suite.time_in_turn(contenders, job.bytes(), suite.runs);
  for (std::size_t i = 2; i <= pipelines.size(); ++i) {
    suite.figure(contenders[i].name + ", times faster than 256", times[1] / times[i]);
  }
}

}  // namespace bench
