// `streams = "auto"`: when a third lane joins a job.

#include "schedule/third_lane.hpp"

#include <mutex>
#include <set>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using detail::ThirdLane;

TEST(ThirdLane, PaysIfNoStepTakesHalfOfAChunksTime) {
  const auto pays = [](double up, double stage, double down) {
    return ThirdLane().pays_after({{up, stage, down}}, MiB, true);
  };
  EXPECT_TRUE(pays(1, 1, 1));
  EXPECT_TRUE(pays(1, 0.1, 1));
  EXPECT_TRUE(pays(1, 0.6, 0.6));
  EXPECT_TRUE(pays(1, 1.5, 1));
  EXPECT_TRUE(pays(1, 2, 1));
  EXPECT_FALSE(pays(1, 2.5, 1));
  EXPECT_FALSE(pays(0.01, 0.4, 1));
  EXPECT_FALSE(pays(1, 1, 0));
}

TEST(ThirdLane, PaysForCopiesThatAreAlikeUnlessTheyAreStaged) {
  const auto pays = [](double down, bool is_direct, double stage = 0.01) {
    ThirdLane third;
    // Two lanes that never wait for the host.
    for (const double end : {1.0, 2.0}) third.pays_after({{1, stage, down}, end}, MiB, is_direct);
    return third.pays_after({{1, stage, down}, 3}, MiB, is_direct);
  };
  EXPECT_TRUE(pays(1, true));
  EXPECT_TRUE(pays(1.3, true));
  EXPECT_FALSE(pays(1.6, true));
  EXPECT_FALSE(pays(0.6, true));
  EXPECT_FALSE(pays(1, false));
  EXPECT_FALSE(pays(1, false, 0.05));
  EXPECT_TRUE(pays(1, false, 0.1));
}

TEST(ThirdLane, GoesByEachStepsQuickestTimeForAByte) {
  ThirdLane cold_start;
  EXPECT_FALSE(cold_start.pays_after({{1, 50, 1}}, MiB, true));
  EXPECT_TRUE(cold_start.pays_after({{1, 1, 1}}, MiB, true));
  // Later uploads only look longer, since they wait for the other lane's.
  ThirdLane bound_by_downloads;
  EXPECT_FALSE(bound_by_downloads.pays_after({{1, 1, 3}}, MiB, true));
  EXPECT_FALSE(bound_by_downloads.pays_after({{6, 2, 6}}, 2 * MiB, true));
}

TEST(ThirdLane, DoesNotPayWhileTheLanesWaitForTheHost) {
  for (const double pace : {1.6, 4.0}) {
    ThirdLane third;
    EXPECT_FALSE(third.pays_after({{1, 1, 1}, pace}, MiB, false));
    EXPECT_FALSE(third.pays_after({{1, 1, 1}, 2 * pace}, MiB, false));
    EXPECT_EQ(third.pays_after({{1, 1, 1}, 3 * pace}, MiB, false), pace < 2);
  }
}

/// The lanes that the stages have seen. The report has to agree.
std::size_t lanes_used(Rig& rig, const Scenario& scenario) {
  Workload workload(rig, scenario);
  std::mutex mutex;
  std::set<std::size_t> seen;
  workload.on_chunk = [&](const detail::Chunk& chunk) {
    const std::scoped_lock lock(mutex);
    EXPECT_LT(chunk.lane, chunk.lanes);
    EXPECT_EQ(chunk.lanes, rig->capacity(Backend::cuda).lanes);
    seen.insert(chunk.lane);
  };
  const Report report = workload.run();
  EXPECT_TRUE(workload.is_right());
  EXPECT_EQ(report.lanes, seen.size());
  EXPECT_LE(report.peak_device_bytes, rig->config().device_budget.value_or(SIZE_MAX));
  return seen.size();
}

constexpr Behaviour balanced{
    .upload_seconds = 5e-3, .kernel_seconds = 5e-3, .download_seconds = 5e-3};
const Scenario pinned{.items = 24, .in = Form::pinned, .out = Form::pinned};

std::size_t lanes_used(const Config& config, const std::vector<Behaviour>& devices,
                       const Scenario& scenario = pinned) {
  Rig rig(Machine::simulated, config, devices, {.lane_depth = 2});
  return lanes_used(rig, scenario);
}

TEST(ThirdLane, JoinsABalancedJobOnEachDeviceUnlessStreamsAreSet) {
  EXPECT_EQ(lanes_used({.chunk_size = 1, .profile = true}, {balanced}), 3U);
  EXPECT_EQ(lanes_used({.streams = 2, .chunk_size = 1, .profile = true}, {balanced}), 2U);
  EXPECT_EQ(lanes_used({.chunk_size = 1, .profile = true}, {balanced, balanced},
                       {.items = 60, .in = Form::pinned, .out = Form::pinned}),
            6U);
}

TEST(ThirdLane, StaysOutOfAJobThatOneStepBounds) {
  EXPECT_EQ(lanes_used({.chunk_size = 1, .profile = true}, {{.download_seconds = 0.1}},
                       {.items = 7, .in = Form::pinned, .out = Form::pinned}),
            2U);
}

TEST(ThirdLane, StaysOutIfItsMemoryDoesNotFit) {
  Scenario large = pinned;
  large.in_length = large.out_length = 10'000;
  Rig two(Machine::simulated, {.streams = 2, .chunk_size = 1});
  const std::size_t needed = Workload(two, large).run().peak_device_bytes.value_or(0);
  const auto under = [&](std::size_t budget) {
    return lanes_used({.chunk_size = 1, .device_budget = budget, .profile = true}, {balanced},
                      large);
  };
  EXPECT_EQ(under(needed * 5 / 4), 2U);
  EXPECT_EQ(under(needed * 2), 3U);
}

PLANEFLOW_TEST_ON(ShortJobs, Machine::simulated, Machine::gpu);

TEST_P(ShortJobs, OnPinnedMemoryAreJudgedByTheirBytesAndNotTimed) {
  Rig rig(GetParam(), {.chunk_size = 1});
  EXPECT_EQ(lanes_used(rig, pinned), 3U);
  EXPECT_EQ(lanes_used(rig, {.in_length = 5, .in = Form::pinned, .out = Form::pinned}), 2U);
  EXPECT_FALSE(Workload(rig, pinned).run().kernel);
  EXPECT_TRUE(Workload(rig, {}).run().kernel);
}

TEST_P(ShortJobs, BesideTheDefaultStreamAllocateNothingForAThirdLaneAlone) {
  Scenario beside = pinned;
  beside.options.follows_default_stream = false;
  Rig cold(GetParam(), {.chunk_size = 1});
  EXPECT_EQ(lanes_used(cold, beside), 3U);
  EXPECT_EQ(lanes_used(cold, beside), 3U);

  Rig warm(GetParam(), {.chunk_size = 1});
  EXPECT_EQ(lanes_used(warm, {.out_length = 10'000, .in = Form::pinned, .out = Form::pinned}), 2U);
  EXPECT_EQ(lanes_used(warm, beside), 2U);
  EXPECT_EQ(lanes_used(warm, pinned), 3U);
  EXPECT_EQ(lanes_used(warm, beside), 3U);
}

TEST_P(ShortJobs, ComeOutRightAtEverySizeAndAlignment) {
  Rig rig(GetParam());
  for (const Form form : {Form::pinned, Form::contiguous, Form::pinned_strided, Form::device}) {
    for (const std::size_t items : {1U, 3U, 1'001U, 4'099U, 9'000U}) {
      EXPECT_TRUE(comes_out_right(rig, {.items = items, .in = form, .out = form}));
      EXPECT_TRUE(comes_out_right(rig, {.items = items, .out = form, .in_place = true}));
    }
  }
}

}  // namespace
}  // namespace planeflow::test
