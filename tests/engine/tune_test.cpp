// The search runs on made-up landscapes and a made-up clock, so nothing here depends on speed.

#include <cmath>
#include <random>

#include "support/rig.hpp"
#include "tune/search.hpp"

namespace planeflow::test {
namespace {

struct Landscape {
  Config tuned(const Config& base = {}, double seconds = 8) {
    const auto open = [this](const Config& config) {
      return [this, config] {
        const double taken = cost(config) * std::exp(noise * std::normal_distribution()(random));
        clock += taken;
        const std::size_t chunk = config.chunk_size.value_or(16 * MiB);
        return detail::Bench::Run{taken,
                                  {.backend = Backend::cuda,
                                   .chunks = 4 * GiB / chunk,
                                   .lanes = config.streams.value_or(2),
                                   .host_threads = config.host_threads.value_or(16),
                                   .chunk_bytes = chunk,
                                   .peak_pinned_bytes = config.pinned_budget / 2,
                                   .host_memory_bound = host_memory_bound}};
      };
    };
    return detail::search(base, {open, [this] { return clock; }}, seconds, {});
  }

  std::function<double(const Config&)> cost;
  double noise = 0;
  std::mt19937 random{1};
  double clock = 0;
  bool host_memory_bound = false;
};

TEST(Tune, FindsTheBestOfEachSettingWithinItsTimeAndKeepsTheBudgets) {
  Landscape landscape{
      [](const Config& config) {
        const double chunk = std::log2(double(config.chunk_size.value_or(16 * MiB)) / MiB);
        return 0.01 * (1 + 0.1 * std::abs(chunk)) * (config.streams == 3U ? 1 : 1.2) *
               (config.transfer == Transfer::registered ? 1 : 1.2) *
               (config.host_threads == 12U ? 1 : 1.2);
      },
      0.005};
  EXPECT_EQ(landscape.tuned({.pinned_budget = MiB, .device_budget = GiB}),
            (Config{.streams = 3,
                    .chunk_size = MiB,
                    .pinned_budget = MiB,
                    .device_budget = GiB,
                    .host_threads = 12,
                    .transfer = Transfer::registered}));
  EXPECT_LE(landscape.clock, 8);
}

TEST(Tune, FindsStagingThatFitsTheCacheOnlyWhereHostMemoryIsTheLimit) {
  Landscape landscape{[](const Config& config) {
    if (config.pinned_budget == 32 * MiB) return 0.008;
    return config.pinned_budget == Config().pinned_budget ? 0.01 : 0.011;
  }};
  EXPECT_EQ(landscape.tuned(), Config());
  landscape.host_memory_bound = true;
  EXPECT_EQ(landscape.tuned(), Config{.pinned_budget = 32 * MiB});
  landscape.cost = [](const Config& config) { return 0.01 + 1e5 / double(config.pinned_budget); };
  EXPECT_EQ(landscape.tuned(), Config());
}

TEST(Tune, DoesNotMistakeNoiseForAGain) {
  int changed = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    Landscape flat{[](const Config&) { return 0.05; }, 0.1, std::mt19937(seed)};
    changed += flat.tuned() == Config() ? 0 : 1;
  }
  EXPECT_LE(changed, 3);
}

TEST(Tune, RunsAJobThatIsSlowerThanItsLimitOnce) {
  Landscape slow{[](const Config&) { return 5.0; }};
  EXPECT_EQ(slow.tuned({}, 1), Config());
  EXPECT_EQ(slow.clock, 5);
}

TEST(Tune, PassesOverAConfigThatDoesNotFit) {
  Landscape landscape{[](const Config& config) {
    if (config.streams > 3U) throw Error(Kind::out_of_memory, "too many lanes");
    return 0.1 / double(config.streams.value_or(2));
  }};
  EXPECT_EQ(landscape.tuned().streams, 3U);
}

TEST(Tune, StartsWhereAChunksKernelLastsAsLongAsItsTransfers) {
  // The kernel takes 3 s and 1 s a byte, and the transfers 2 s a byte.
  const auto at = [](std::size_t bytes, double kernel_per_byte) {
    const auto size = static_cast<double>(bytes);
    return Report{.chunks = 10,
                  .chunk_bytes = bytes,
                  .upload = {{0, 10 * size}},
                  .kernel = {{0, 10 * (3 + kernel_per_byte * size)}},
                  .download = {{0, 10 * size}}};
  };
  EXPECT_EQ(detail::balanced_chunk_size(at(8, 1), at(32, 1)), 3U);
  EXPECT_EQ(detail::balanced_chunk_size(at(8, 5), at(32, 5)), std::nullopt);
}

TEST(Tune, RunsAUsersStageOnTheHostAndReportsItsTrials) {
  std::vector<int> values(100'000);
  std::vector<Trial> trials;
  int runs = 0;
  const auto job = [&](Pipeline& pipeline) {
    ++runs;
    pipeline.run(elementwise([](int value) { return value + 1; }), inout(values));
  };
  const Config best = tune({.backend = Backend::host}, job, std::chrono::seconds(2),
                           [&](const Trial& trial) { trials.push_back(trial); });
  EXPECT_EQ(values.back(), runs);
  EXPECT_NE(std::ranges::find(trials, best, &Trial::config), trials.end());
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"must run on the pipeline"},
                      [] { tune({.backend = Backend::host}, [](Pipeline&) {}); }));
}

}  // namespace
}  // namespace planeflow::test
