// Any job, under any config, in any order of events, gives the right bytes.

#include <rapidcheck.h>

#include <deque>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

std::size_t between(std::size_t least, std::size_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

/// As likely below 10 as between 100 and 1,000.
std::size_t of_any_size(std::size_t least, std::size_t bits) {
  return least + between(0, std::size_t{1} << between(0, bits));
}

bool one_in(std::size_t cases) { return between(1, cases) == cases; }

Scenario any_scenario() {
  Scenario scenario{.items = of_any_size(0, 8)};
  const std::size_t bits = scenario.items > 16 ? 8 : 13;
  scenario.in_length = of_any_size(1, bits);
  scenario.out_length = of_any_size(1, bits);
  scenario.in = all_forms.at(between(0, all_forms.size() - 1));
  scenario.out = all_forms.at(between(0, all_forms.size() - 1));
  scenario.in_place = is_in_memory(scenario.out) && one_in(3);
  if (one_in(3)) scenario.halo_before = between(0, 5);
  if (one_in(3)) scenario.halo_after = between(0, 5);
  const bool is_read_once = !is_in_memory(scenario.in) && scenario.in != Form::store;
  scenario.edge = static_cast<Edge>(between(0, is_read_once ? 2 : 3));
  if (one_in(2)) scenario.table_length = of_any_size(1, 13);
  scenario.resident = one_in(4);
  if (one_in(4)) scenario.options.multiple_of = between(1, 4);
  if (one_in(4)) scenario.options.max_items = scenario.options.multiple_of + of_any_size(0, 5);
  if (one_in(4)) scenario.options.scratch_bytes_per_item = of_any_size(0, 12);
  return scenario;
}

Config any_config() {
  Config config{.pinned_budget = 8 * KiB + of_any_size(0, 20)};
  if (one_in(2)) config.streams = between(1, 4);
  if (!one_in(4)) config.chunk_size = of_any_size(1, 17);
  // The least is just enough for the largest smallest chunk, beside three tables.
  if (one_in(2)) config.device_budget = 768 * KiB + of_any_size(0, 21);
  config.host_threads = between(1, 4);
  config.transfer = static_cast<Transfer>(between(0, 3));
  config.profile = one_in(2);
  return config;
}

/// The first case that fails, made as small as RapidCheck can; empty if all pass.
std::string counterexample(Machine machine, int cases) {
  const auto property = [&] {
    const Config config = any_config();
    Behaviour behaviour{.seed = static_cast<std::uint32_t>(between(0, 1000))};
    behaviour.callbacks = static_cast<Behaviour::Callbacks>(one_in(20) ? 2 : between(0, 1));
    const std::vector<Behaviour> devices(one_in(4) ? between(2, 3) : 1, behaviour);
    const detail::Geometry geometry{.cached_part = 4 * KiB,
                                    .cache = one_in(2) ? GiB : 0,
                                    .largest_small_job = one_in(2) ? 4 * MiB : 0,
                                    .small_piece = KiB,
                                    .smallest_helped_input = KiB};
    std::vector<Scenario> scenarios(between(1, 3));
    for (Scenario& scenario : scenarios) scenario = any_scenario();
    const bool at_once = one_in(2);

    Rig rig(machine, config, devices, geometry);
    std::deque<Workload> workloads;
    std::vector<Job> jobs;
    std::vector<Report> reports;
    for (const Scenario& scenario : scenarios) {
      Workload& workload = workloads.emplace_back(rig, scenario);
      if (at_once) {
        jobs.push_back(workload.submit());
      } else {
        reports.push_back(workload.run());
      }
    }
    for (Job& job : jobs) reports.push_back(job.wait());
    for (const Workload& workload : workloads) {
      const auto result = workload.is_right();
      if (!result) RC_FAIL(config.toml(result.message()));
    }
    for (const Report& report : reports) {
      RC_ASSERT(report.peak_pinned_bytes.value_or(0) <= config.pinned_budget);
      RC_ASSERT(report.peak_device_bytes.value_or(0) <= config.device_budget.value_or(SIZE_MAX));
    }
  };
  rc::detail::TestParams parameters;
  parameters.seed = 20261 + static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed));
  parameters.maxSuccess = cases;

  const auto result = rc::detail::checkProperty(rc::detail::toProperty(property), {}, parameters);
  rc::detail::FailureResult failure;
  return result.match(failure) ? "failed: " + failure.description : "";
}

PLANEFLOW_TEST_EVERYWHERE(Property);

TEST_P(Property, AnyJobUnderAnyConfigGivesTheRightBytesWithinItsBudgets) {
  EXPECT_EQ(counterexample(GetParam(), 400), "");
}

// These two race on purpose.
#ifndef __SANITIZE_THREAD__

/// Many times the scheduler's polling interval, so that it asks while the copy has yet to run.
constexpr double slow_copy_seconds = 20e-3;

TEST(Simulation, CatchesAnUploadSlotThatIsReleasedBeforeItsCopyRan) {
  const Behaviour behaviour{.upload_seconds = slow_copy_seconds, .uploads_seem_done = true};
  Rig rig(Machine::simulated, {.chunk_size = 4 * KiB, .pinned_budget = 8 * KiB}, {behaviour});
  EXPECT_FALSE(comes_out_right(rig, {}));
}

TEST(Simulation, CatchesADownloadSlotThatIsDrainedBeforeItsCopyRan) {
  const Behaviour behaviour{.download_seconds = slow_copy_seconds, .downloads_seem_done = true};
  Rig rig(Machine::simulated, {.chunk_size = 4 * KiB}, {behaviour});
  EXPECT_FALSE(comes_out_right(rig, {}));
}

#endif

}  // namespace
}  // namespace planeflow::test
