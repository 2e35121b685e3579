// The tuner and the default config against a full sweep, all measured again afterwards.

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <map>

#include "cases.hpp"
#include "planes.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

struct Subject {
  std::string name;
  std::size_t bytes;
  /// Unchecked, for the tuner, whose clock would count the check.
  std::function<void(pf::Pipeline&)> job;
  std::function<double(pf::Pipeline&)> checked;
};

std::string label(const pf::Config& config) {
  return fmt::format("{} x {}, {} threads, {}", config.get("chunk_size"), config.get("streams"),
                     config.host_threads ? std::to_string(*config.host_threads) : "all",
                     config.get("transfer"));
}

void sweep_and_tune(Suite& suite, const Subject& subject) {
  const pf::Config base{.backend = pf::Backend::cuda};
  std::multimap<double, pf::Config> swept;
  const auto sweep = [&](const pf::Config& config) {
    pf::Pipeline pipeline(config);
    const std::string name = fmt::format("sweep: {}: {}", subject.name, label(config));
    const double seconds =
        suite.time_warm(name, subject.bytes, [&] { return subject.checked(pipeline); });
    swept.emplace(std::isnan(seconds) ? HUGE_VAL : seconds, config);
  };
  for (const std::size_t streams : {1U, 2U, 3U, 4U}) {
    for (const std::size_t mebibytes : {1U, 4U, 16U, 64U, 256U}) {
      sweep({.backend = base.backend, .streams = streams, .chunk_size = mebibytes * MiB});
    }
  }
  const pf::Config best_of_two =
      std::ranges::find(swept, 2U, [](const auto& entry) { return entry.second.streams; })->second;
  const pf::Config best_of_grid = swept.begin()->second;
  for (const pf::Transfer transfer : {pf::Transfer::registered, pf::Transfer::zero_copy}) {
    pf::Config config = best_of_grid;
    config.transfer = transfer;
    sweep(config);
  }
  for (const std::size_t quarters : {2U, 3U}) {
    pf::Config config = best_of_grid;
    config.host_threads = std::max<std::size_t>(pf::usable_threads() * quarters / 4, 1);
    sweep(config);
  }

  pf::Config tuned;
  suite.figure(subject.name + ", seconds of tuning",
               seconds_of([&] { tuned = pf::tune(base, subject.job); }));
  std::deque<pf::Pipeline> pipelines;
  std::vector<Contender> contenders;
  for (const auto& [role, config] : {std::pair{"best", swept.begin()->second},
                                     {"tuned", tuned},
                                     {"default", base},
                                     {"best of two streams", best_of_two}}) {
    contenders.push_back(
        {fmt::format("tuning: {}: {} ({})", subject.name, role, label(config)),
         [&, &pipeline = pipelines.emplace_back(config)] { return subject.checked(pipeline); }});
  }
  const auto times = suite.time_in_turn(contenders, subject.bytes, 9);
  const auto behind = [&](const std::string& what, std::size_t slower, std::size_t faster) {
    suite.figure(subject.name + ": " + what, 100 * (times[slower] / times[faster] - 1));
  };
  behind("tuned, % behind the best", 1, 0);
  behind("default, % behind the best", 2, 0);
  behind("default, % behind two streams", 2, 3);
}

void on_vectors(Suite& suite, const std::string& name, Vectors& vectors,
                const Vectors::Kernel& kernel) {
  sweep_and_tune(suite, {name, vectors.bytes(), kernel.run, [&](pf::Pipeline& pipeline) {
                           return vectors.trial(pipeline, kernel)();
                         }});
}

}  // namespace

void tuning(Suite& suite) {
  {
    // As `planeflow tune` does, the tuner gets a sample of the input.
    PlaneJob job = main_job(suite);
    pf::HostArray<float> planes(job.size());
    const auto sample =
        std::span(planes).first(std::max<std::size_t>(job.count / 5, 1) * job.plane_size());
    sweep_and_tune(
        suite, {"main job", job.bytes(), [&](pf::Pipeline& pipeline) { job.run(pipeline, sample); },
                [&](pf::Pipeline& pipeline) { return job.into_reused(pipeline, planes)(); }});
  }
  {
    Vectors vectors(suite.scaled(1'000'000'000), false);
    on_vectors(suite, "huge vector", vectors, vectors.light());
  }
  Vectors vectors(suite.scaled(100'000'000), false);
  const double link = link_alone(Direction::both, vectors.bytes())();
  on_vectors(suite, "kernel-bound", vectors, vectors.heavy(vectors.calibrate(5 * link).first));
  TinyItems items(suite.scaled(100'000));
  sweep_and_tune(
      suite, {"tiny items", items.size * sizeof(float),
              [&](pf::Pipeline& pipeline) { items.run(pipeline); },
              [&](pf::Pipeline& pipeline) { return items.checked([&] { items.run(pipeline); }); }});
}

}  // namespace bench
