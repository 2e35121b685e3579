// A huge vector: against the two-way link, in each transfer mode, through sparse products, and
// never whole in memory.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <deque>

#include "cases.hpp"
#include "scale.hpp"
#include "vector_kernels.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

pf::Config with_streams(const Suite& suite, std::size_t streams) {
  pf::Config config = suite.config_for(pf::Backend::cuda);
  config.streams = streams;
  return config;
}

/// The times of the two-way link alone, and of the job on 1 to 4 streams and under `auto`.
std::vector<double> over_streams(Suite& suite, const std::string& name, Vectors& vectors,
                                 const Vectors::Kernel& kernel, const Trial& link) {
  std::deque<pf::Pipeline> pipelines;
  std::vector<Contender> contenders{{name + ", the two-way link alone", link}};
  for (const std::size_t streams : {1, 2, 3, 4}) {
    pipelines.emplace_back(with_streams(suite, streams));
    contenders.push_back(
        {name + ", streams = " + std::to_string(streams), vectors.trial(pipelines.back(), kernel)});
  }
  pipelines.emplace_back(suite.config_for(pf::Backend::cuda));
  contenders.push_back({name + ", streams = auto", vectors.trial(pipelines.back(), kernel)});
  return suite.time_in_turn(contenders, vectors.bytes(), 7);
}

}  // namespace

void huge_vector(Suite& suite) {
  for (const bool pinned : {true, false}) {
    Vectors vectors(suite.scaled(1'000'000'000), pinned);
    const Trial link = link_alone(Direction::both, vectors.bytes());
    const std::string memory = pinned ? "pinned" : "pageable";
    const auto light = over_streams(suite, "vector: " + memory, vectors, vectors.light(), link);
    suite.figure(
        "4 GB in and out, " + memory + ", share of the two-way link",
        light[0] / std::fmin(std::fmin(light[1], light[2]), std::fmin(light[3], light[4])));
    if (!pinned || std::isnan(light[0])) continue;
    const auto [rounds, alone] = vectors.calibrate(light[0]);
    suite.figure("vector: the equal kernel alone, ms", alone * 1e3);
    const auto equal =
        over_streams(suite, "vector: equal steps", vectors, vectors.heavy(rounds), link);
    suite.figure("equal steps on 3 streams, % above the slowest alone",
                 100 * (equal[3] / std::max(equal[0], alone) - 1));
    suite.figure("equal steps under auto, times the time on 3 streams", equal[5] / equal[3]);
  }
}

void transfer_modes(Suite& suite) {
  const std::vector<std::pair<const char*, pf::Transfer>> modes{
      {"staged", pf::Transfer::staged},
      {"registered", pf::Transfer::registered},
      {"zero-copy", pf::Transfer::zero_copy}};
  for (const bool pinned : {false, true}) {
    Vectors vectors(suite.scaled(250'000'000), pinned);
    for (const unsigned reads : {1, 64}) {
      for (const auto& [name, transfer] : modes) {
        pf::Config config = with_streams(suite, 3);
        config.transfer = transfer;
        pf::Pipeline pipeline(config);
        suite.time_warm((pinned ? "modes: pinned, " : "modes: pageable, ") + std::to_string(reads) +
                            " reads, " + name,
                        vectors.bytes(), vectors.trial(pipeline, vectors.rereading(reads)));
      }
    }
  }
}

void sparse_products(Suite& suite) {
  using namespace examples;
  Vectors v(suite.scaled(250'000'000), true);
  const std::size_t n = v.x.size();
  const auto x_at = [&](std::size_t i) { return i < n ? v.x[i] : 0; };
  pf::Pipeline pipeline(with_streams(suite, 3));
  const auto time = [&](const std::string& name, const Run& run,
                        const std::function<float(std::size_t)>& expected) {
    suite.time_warm("sparse: " + name, v.bytes(), v.trial(pipeline, {run, expected}));
  };

  std::vector<float> taps(32);
  taps.front() = taps.back() = 1;
  time(
      "a FIR filter of 32 taps",
      [&](pf::Pipeline& p) {
        return p.run(pf::elementwise(Fir()), pf::input(v.x).halo(31, 0), pf::constant(taps),
                     pf::output(v.y));
      },
      [&](std::size_t i) { return x_at(i) + x_at(i - 31); });

  const auto banded = pipeline.resident(std::vector<float>(n * BandedRow::width, 1));
  time(
      "a banded product",
      [&](pf::Pipeline& p) {
        return p.run(EachItem<BandedRow>(), banded, pf::input(v.x).halo(2, 2), pf::output(v.y));
      },
      [&](std::size_t i) {
        return x_at(i - 2) + x_at(i - 1) + x_at(i) + x_at(i + 1) + x_at(i + 2);
      });

  std::vector<Entry> entries(n * SparseRow::width);
  for (std::size_t k = 0; k < entries.size(); ++k)
    entries[k] = {std::uint32_t((k / 3 + k % 3 * (n / 3)) % n), 1};
  const auto sparse = pipeline.resident(entries);
  time(
      "a general product",
      [&](pf::Pipeline& p) {
        return p.run(EachItem<SparseRow>(), sparse, pf::constant(v.x), pf::output(v.y));
      },
      [&](std::size_t i) { return v.x[i] + v.x[(i + n / 3) % n] + v.x[(i + 2 * (n / 3)) % n]; });
}

void endless(Suite& suite) {
  constexpr std::size_t length = 25'000;
  for (const std::size_t gigabytes : {10, 100}) {
    const std::size_t count = suite.scaled(gigabytes * 10'000);
    std::atomic<std::size_t> right = 0;
    const auto fill = [](std::size_t first, pf::Items<float> items) {
      for (std::size_t i = 0; i < items.count(); ++i) std::ranges::fill(items[i], float(first + i));
    };
    const auto check = [&](std::size_t first, pf::Items<const float> items) {
      for (std::size_t i = 0; i < items.count(); ++i) {
        right += std::ranges::count(items[i], examples::Scale()(float(first + i)));
      }
    };
    const std::string name = "endless: " + std::to_string(gigabytes) + " GB each way";
    if (!suite.wants(name)) continue;
    const std::size_t growth = peak_growth([&] {
      pf::Pipeline pipeline(suite.config_for(pf::Backend::cuda));
      suite.time(name, count * length * sizeof(float), [&] {
        const pf::Report report = pipeline.run(pf::elementwise(examples::Scale()),
                                               pf::produce<float>(count, length, fill),
                                               pf::consume<float>(length, check));
        require(right.exchange(0) == count * length, name);
        return report.wall_seconds;
      });
    });
    suite.figure(name + ", MiB of memory", double(growth) / MiB);
  }
}

}  // namespace bench
