// The scheduler on a device that is late, fails, or is one of several.

#include <atomic>
#include <deque>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using Callbacks = Behaviour::Callbacks;

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr std::size_t many_chunks = 5'000;
#else
constexpr std::size_t many_chunks = 100'000;
#endif

PLANEFLOW_TEST_ON(Lanes, Machine::simulated, Machine::gpu);

TEST_P(Lanes, ChunksAlternateOverTwoStreams) {
  Rig rig(GetParam(), {.streams = 2, .chunk_size = 1});
  Workload workload(rig, {});
  workload.on_chunk = [](const detail::Chunk& chunk) {
    EXPECT_EQ(chunk.lanes, 2U);
    EXPECT_EQ(chunk.lane, chunk.first % 2);
  };
  EXPECT_EQ(workload.run().chunks, 100U);
}

TEST_P(Lanes, VeryManyTinyChunksWithLateCallbacksEnd) {
  Rig rig(GetParam(), {.chunk_size = 1, .pinned_budget = 256 * KiB},
          {{.callbacks = Callbacks::delayed}});
  EXPECT_TRUE(comes_out_right(rig, {.items = many_chunks, .in_length = 2, .out_length = 3}));
}

TEST_P(Lanes, TwoDevicesShareTheChunksUnderOnePinnedBudget) {
  Rig rig(GetParam(), {.streams = 2, .chunk_size = 4 * KiB, .pinned_budget = 64 * KiB}, {{}, {}});
  for (const bool resident : {false, true}) {
    Workload workload(rig, {.items = 2000, .table_length = 5000, .resident = resident});
    std::array<std::atomic<int>, 4> on_lane{};
    workload.on_chunk = [&](const detail::Chunk& chunk) { ++on_lane.at(chunk.lane); };
    EXPECT_LE(workload.run().peak_pinned_bytes, 64 * KiB);
    EXPECT_TRUE(workload.is_right());
    for (const auto& chunks : on_lane) EXPECT_GT(chunks, 0);
  }
}

TEST(Devices, StagesAndTheirStateSeeTheirOwnDeviceAndTheCallerKeepsIts) {
  struct ChunkPlan {
    int device;
    ~ChunkPlan() { EXPECT_EQ(SimulatedDevice::current(), device); }
  };
  SimulatedDevice::current() = 7;
  {
    Rig rig(Machine::simulated, {.chunk_size = 1, .host_threads = 1}, {{}, {}});
    Workload workload(rig, {.items = 400});
    // So many keys that the oldest are displaced on the way.
    workload.on_chunk = [](const detail::Chunk& chunk) {
      const auto device = static_cast<int>(2 * chunk.lane / chunk.lanes);
      EXPECT_EQ(SimulatedDevice::current(), device);
      chunk.state<ChunkPlan>(chunk.first, [=] { return ChunkPlan{device}; });
    };
    workload.run();
    EXPECT_EQ(SimulatedDevice::current(), 7);
  }
  EXPECT_EQ(SimulatedDevice::current(), 7);
}

TEST(Callbacks, ThatLandTheChunksOfOneJobWhileAnotherEndsLeaveNoneBehind) {
  Rig rig(Machine::simulated, {.streams = 1, .host_threads = 3}, {{}}, {.largest_small_job = 0});
  for (int round = 0; round < 300; ++round) {
    std::deque<Workload> workloads;
    std::vector<Job> jobs;
    for (int job = 0; job < 3; ++job) {
      jobs.push_back(
          workloads.emplace_back(rig, Scenario{1, 1, 1, Form::pinned, Form::pinned}).submit());
    }
    for (Job& job : jobs) job.wait();
    for (const Workload& workload : workloads) ASSERT_TRUE(workload.is_right());
  }
}

TEST(Devices, AFasterOneTakesMoreChunks) {
  Rig rig(Machine::simulated, {.chunk_size = 1},
          {{.kernel_seconds = 60e-3}, {.kernel_seconds = 1e-3}});
  EXPECT_TRUE(comes_out_right(rig, {.items = 200}));
  EXPECT_GT(rig.device(1).tally().kernels, 2 * rig.device(0).tally().kernels);
}

TEST(Callbacks, HandTheSlotsOverButAJobEndsWithoutThem) {
  for (const Callbacks callbacks : {Callbacks::prompt, Callbacks::never}) {
    Rig rig(Machine::simulated, {.chunk_size = KiB, .host_threads = 2}, {{.callbacks = callbacks}});
    Workload submitted(rig, {});
    Job job = submitted.submit();
    EXPECT_TRUE(comes_out_right(rig, {}));
    while (!job.ready()) std::this_thread::yield();
    EXPECT_TRUE(submitted.is_right());
    EXPECT_EQ(rig.device().tally().callbacks_returned > 0, callbacks == Callbacks::prompt);
  }
}

TEST(Callbacks, ARunOfOneSmallChunkNeedsNone) {
  Rig rig(Machine::simulated);
  EXPECT_TRUE(comes_out_right(rig, {}));
  EXPECT_EQ(rig.device().tally().callbacks_asked_for, 0U);
}

TEST(Slots, ASlowKernelAndTheSmallestRingGiveTheRightBytes) {
  Rig rig(Machine::simulated, {.streams = 3, .chunk_size = 20 * KiB, .pinned_budget = 8 * KiB},
          {{.kernel_seconds = 2e-3}});
  EXPECT_TRUE(comes_out_right(rig, {.items = 1000, .table_length = 3000}));
}

TEST(Slots, AStageThatAllocatesAndSoWaitsForEveryCallbackDoesNotDeadlock) {
  Rig rig(Machine::simulated, {.chunk_size = 1, .pinned_budget = 16 * KiB},
          {{.callbacks = Callbacks::delayed}});
  Workload workload(rig, {.items = 1000});
  workload.on_chunk = [&](const auto& /*chunk*/) { rig.device().allocate(100); };
  workload.run();
  EXPECT_TRUE(workload.is_right());
}

/// Fails the job's first device call, then on a new pipeline its second, and so on to its last.
void fail_each_call(const Config& config, const Scenario& scenario, bool for_good) {
  bool failed = true;
  for (std::size_t call = 0; failed; ++call) {
    SCOPED_TRACE(testing::Message() << "call " << call << " of " << describe(scenario));
    Rig rig(Machine::simulated, config,
            {{.seed = static_cast<std::uint32_t>(call), .calls_back_after_fault = call % 2 == 0}});
    {
      // Gone before the next job: the device would notice a copy that is still on its way.
      Workload workload(rig, scenario);
      rig.device().fail_after(call, for_good);
      try {
        call % 3 == 0 ? workload.submit().wait() : workload.run();
        // A registration that fails is no error: the memory is staged.
        EXPECT_TRUE(workload.is_right());
      } catch (const Error& error) {
        EXPECT_TRUE(error.kind() == Kind::device ||
                    (for_good && error.kind() == Kind::device_lost));
      }
      failed = rig.device().disarm();
    }
    if (failed && for_good) {
      EXPECT_TRUE(
          refuses(Kind::device_lost, {"context is lost"}, [&] { Workload(rig, {}).run(); }));
    } else {
      EXPECT_TRUE(comes_out_right(rig, scenario));
    }
  }
}

TEST(Faults, EveryDeviceCallMayFailOnceAndThePipelineWorksAfterwards) {
  const Config config{.chunk_size = 4 * KiB, .pinned_budget = 16 * KiB};
  fail_each_call(config, {.items = 40, .in = Form::ragged, .halo_before = 1, .table_length = 9},
                 false);
  fail_each_call(
      config,
      {.items = 40, .out = Form::in_order, .halo_after = 1, .table_length = 9, .resident = true},
      false);
  fail_each_call({.transfer = Transfer::registered}, {.in = Form::pinned}, false);
  fail_each_call({.chunk_size = 8 * KiB, .transfer = Transfer::zero_copy}, {}, false);
  fail_each_call({.host_threads = 4}, {.items = 1, .in_length = 1600 * KiB / sizeof(Word)}, false);
}

TEST(Faults, TheContextMayBeLostAtEveryDeviceCallAndThePipelineSaysSo) {
  fail_each_call({.chunk_size = 4 * KiB, .pinned_budget = 16 * KiB},
                 {.items = 40, .table_length = 9}, true);
  fail_each_call({.transfer = Transfer::registered}, {.in = Form::pinned}, true);
}

TEST(Faults, AKernelsFaultFailsEveryJobDrainsNoBadSlotAndLeavesNoFile) {
  for (const std::size_t faulty : {0UL, 25UL, 49UL}) {
    for (const bool calls_back : {false, true}) {
      Rig rig(Machine::simulated, {.chunk_size = 1}, {{.calls_back_after_fault = calls_back}});
      const Folder folder;
      Workload bystander(rig, {.items = 100'000});
      Job other = bystander.submit();
      const auto stage =
          plain_stage<Items<int>, Items<int>>([=](auto& chunk, auto seen, auto saved) {
            if (chunk.first == faulty) throw std::runtime_error("an illegal address");
            seen[0][0] = saved[0][0] = 1;
          });
      EXPECT_TRUE(refuses(Kind::device_lost, {"context is lost"}, [&] {
        rig->run(stage, consume<int>(1, [](auto, auto items) { EXPECT_EQ(items[0][0], 1); }),
                 npy_output<int>(folder / "out.npy", {50}));
      }));
      EXPECT_TRUE(refuses(Kind::device_lost, {}, [&] { other.wait(); }));
      EXPECT_EQ(folder.files(), std::vector<std::string>());
    }
  }
}

}  // namespace
}  // namespace planeflow::test
