// What the pipeline allocates, and how that grows with the job.

#include <atomic>
#include <deque>

#include "base/available_memory.hpp"
#include "support/workload.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_EVERYWHERE(Sizes);
PLANEFLOW_TEST_ON(Budgets, Machine::simulated, Machine::gpu);

/// What the device has counted after so many more runs of one job with a table and scratch.
Tally after_runs(Rig& rig, int runs) {
  for (int run = 0; run < runs; ++run) {
    Workload workload(rig, {.in = Form::ragged, .table_length = 100});
    workload.on_chunk = [](const detail::Chunk& chunk) {
      EXPECT_NE(chunk.scratch<int>(999), nullptr);
    };
    workload.run();
  }
  return rig.device().tally();
}

TEST(Allocation, ARepeatedJobAllocatesAndPinsNothing) {
  for (const std::size_t streams : {2U, 3U}) {
    Rig rig(Machine::simulated, {.streams = streams, .chunk_size = 4 * KiB});
    const Tally warm = after_runs(rig, 2);
    const Tally again = after_runs(rig, 1);
    EXPECT_EQ(again.allocations, warm.allocations);
    EXPECT_EQ(again.pins, warm.pins);
  }
}

// The steps' times decide in which run a third lane first joins, if in any.
TEST(Allocation, UnderAutoARepeatedJobAllocatesOnlyForItsThirdLaneAndOnlyOnce) {
  Rig three(Machine::simulated, {.streams = 3, .chunk_size = 4 * KiB});
  const Tally most = after_runs(three, 1);
  for (const double seconds : {0.0, 1e-3}) {
    Rig rig(Machine::simulated, {.chunk_size = 4 * KiB},
            {{.upload_seconds = seconds, .kernel_seconds = seconds, .download_seconds = seconds}},
            {.lane_depth = 2});
    const Tally warm = after_runs(rig, 2);
    const Tally again = after_runs(rig, 6);
    EXPECT_LE(again.allocations, most.allocations);
    EXPECT_EQ(again.pins, warm.pins);
  }
}

TEST(Allocation, AResidentIsUploadedOnceAndFreedWithItsLastHandle) {
  Rig rig(Machine::simulated);
  std::vector<int> table(100'000, 5);
  std::optional resident = rig->resident(table);
  table.assign(table.size(), 0);
  const std::size_t uploads = rig.device().tally().uploads;
  std::vector<int> out(1);
  for (int job = 0; job < 3; ++job) {
    rig->run(plain_stage<Span<const int>, Items<int>>(
                 [](auto&, auto t, auto o) { o[0][0] = t[99'999]; }),
             *resident, output(out));
    EXPECT_EQ(std::exchange(out[0], 0), 5);
  }
  EXPECT_EQ(rig.device().tally().uploads, uploads);
  resident.reset();
  EXPECT_LT(rig.device().tally().device_bytes, 400'000U);
}

TEST(Allocation, TinyItemsArePackedIntoFewCopies) {
  Rig rig(Machine::simulated);
  EXPECT_TRUE(comes_out_right(rig, {.items = 10'000, .in = Form::ragged, .out = Form::ragged}));
  EXPECT_LE(rig.device().tally().uploads + rig.device().tally().downloads, 12U);
}

TEST_P(Budgets, PeakPinnedBytesAreTheSameForAJobAHundredTimesLarger) {
  std::vector<std::size_t> peaks;
  for (const std::size_t items : {400UL, 40'000UL}) {
    Rig rig(GetParam(), {.chunk_size = 16 * KiB, .pinned_budget = 64 * KiB});
    peaks.push_back(Workload(rig, {.items = items}).run().peak_pinned_bytes.value_or(0));
  }
  EXPECT_EQ(peaks, (std::vector{64 * KiB, 64 * KiB}));
}

TEST_P(Budgets, AFreshOutputNeedsLessStagingAndSharesARingThatAnotherJobHasGrown) {
  Rig rig(GetParam(), {.chunk_size = MiB, .pinned_budget = 8 * MiB}, {{}},
          {.fresh_queue = 0, .fresh_slot = 128 * KiB});
  std::vector<char> in(12 * MiB);
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = static_cast<char>(pattern(0, i));
  const auto copy_into = [&](HostArray<char>& out) {
    return rig->submit(copy_stage(GetParam()), input(in), output(out));
  };
  HostArray<char> first(in.size());
  const Report fresh = copy_into(first).wait();
  EXPECT_TRUE(std::ranges::equal(first, in));

  std::ranges::fill(first, 0);
  HostArray<char> second(in.size());
  Job reused = copy_into(first);
  copy_into(second).wait();
  EXPECT_EQ(reused.wait().peak_pinned_bytes, 8 * MiB);
  EXPECT_EQ(fresh.peak_pinned_bytes, 5 * MiB);
  EXPECT_TRUE(std::ranges::equal(first, in));
  EXPECT_TRUE(std::ranges::equal(second, in));
}

TEST_P(Budgets, StagingStaysWithinHalfOfACacheThatIsLargeEnough) {
  const auto staging_under = [](std::size_t cache) {
    Rig rig(GetParam(), {.chunk_size = 256 * KiB, .pinned_budget = 16 * MiB, .host_threads = 2},
            {{}}, {.largest_slot = 128 * KiB, .cached_part = 16 * KiB, .cache = cache});
    Workload workload(rig, {.items = 3000, .in_length = 500, .out_length = 500});
    const Report report = workload.run();
    EXPECT_TRUE(workload.is_right());
    return report.peak_pinned_bytes;
  };
  EXPECT_LE(staging_under(3 * MiB), 3 * MiB / 2);
  EXPECT_GT(staging_under(2 * MiB), 3 * MiB);
}

TEST_P(Budgets, AnItemOrScratchBeyondTheDeviceBudgetIsRefusedWithBothSizes) {
  Rig rig(GetParam(), {.device_budget = 1'000'000});
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"needs 4 MB", "only 1 MB"},
                      [&] { Workload(rig, {.items = 2, .out_length = 1'000'000}).run(); }));
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"needs 2 MB", "only 1 MB"}, [&] {
    Workload(rig, {.options = {.scratch_bytes_per_item = 2'000'000}}).run();
  }));
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"need 1.2 MB", "only 1 MB"},
                      [&] { Workload(rig, {.table_length = 300'000}).run(); }));
  Workload greedy(rig, {});
  greedy.on_chunk = [](const detail::Chunk& chunk) {
    static_cast<void>(chunk.scratch<char>(3'000'000));
  };
  EXPECT_TRUE(
      refuses(Kind::out_of_memory, {"3 MB", "scratch_bytes_per_item"}, [&] { greedy.run(); }));
  EXPECT_TRUE(comes_out_right(rig, {.items = 3, .out_length = 200'000}));
}

TEST_P(Budgets, AJobWaitsForMemoryThatOthersHold) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB, .device_budget = MiB});
  std::deque<Workload> workloads;
  std::vector<Job> jobs;
  for (std::size_t job = 0; job < 8; ++job) {
    const Scenario large_table{.table_length = 200'000 + job};
    const Scenario large_items{.items = 4, .out_length = 200'000};
    jobs.push_back(workloads.emplace_back(rig, job % 3 == 0 ? large_items : large_table).submit());
  }
  for (Job& job : jobs) EXPECT_LE(job.wait().peak_device_bytes, MiB);
  for (const Workload& workload : workloads) EXPECT_TRUE(workload.is_right());
}

TEST(Allocation, ChunksShrinkWhenSomebodyElseHasTakenTheDevicesMemory) {
  Rig rig(Machine::simulated, {}, {{.memory_bytes = 16 * MiB}});
  const detail::Owned taken = rig.device().allocate(15 * MiB);
  Workload workload(rig, {.items = 100, .out_length = 10'000});
  EXPECT_LT(workload.run().chunk_bytes, MiB / 2);
  EXPECT_TRUE(workload.is_right());
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"needs 2 MB", "are available"},
                      [&] { Workload(rig, {.items = 1, .out_length = 500'000}).run(); }));
}

TEST(Allocation, TheAutomaticBudgetFollowsTheMemoryThatIsFreeWhenAJobStarts) {
  Rig rig(Machine::simulated, {}, {{.memory_bytes = 16 * MiB}});
  detail::Owned taken = rig.device().allocate(15 * MiB);
  const Scenario large{.items = 1, .out_length = 1'000'000};
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"needs 4 MB"}, [&] { Workload(rig, large).run(); }));
  EXPECT_LT(rig->capacity(Backend::cuda).lane_bytes, MiB / 2);
  taken.reset();
  EXPECT_TRUE(comes_out_right(rig, large));
  EXPECT_GT(rig->capacity(Backend::cuda).lane_bytes, 6 * MiB);

  const std::size_t measurements = rig.device().tally().measurements;
  EXPECT_TRUE(comes_out_right(rig, large));
  EXPECT_EQ(rig.device().tally().measurements, measurements);
}

// Too slow, and too large, under a sanitizer.
#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)

TEST_P(Sizes, OffsetsBeyondFourGibibytesDoNotWrapAndMemoryStaysFlat) {
  constexpr std::size_t bytes = (std::size_t{1} << 32U) + 17;
  constexpr std::size_t step = 4099;
  const auto value_at = [](std::size_t offset) {
    return static_cast<char>(pattern(0, offset) | 1U);
  };
  // Only some bytes are set and checked, so that the time goes into the engine's own arithmetic.
  const auto visit = [](std::size_t first, auto items, const auto& action) {
    for (std::size_t at = detail::round_up(first, step); at < first + items.count(); at += step) {
      action(at, items.data()[at - first]);
    }
    if (first + items.count() == bytes) action(bytes - 1, items.data()[items.count() - 1]);
  };
  Rig rig(GetParam(), {.host_threads = 4});
  const std::size_t before = resident_bytes();
  std::atomic<std::size_t> right = 0;
  const Report report =
      rig->run(copy_stage(GetParam()),
               produce<char>(bytes, 1,
                             [&](std::size_t first, Items<char> items) {
                               visit(first, items,
                                     [&](std::size_t at, char& value) { value = value_at(at); });
                             }),
               consume<char>(1, [&](std::size_t first, Items<const char> items) {
                 visit(first, items,
                       [&](std::size_t at, char value) { right += value == value_at(at) ? 1 : 0; });
               }));
  EXPECT_EQ(report.output_bytes, bytes);
  EXPECT_EQ(right, detail::divide_up(bytes, step) + 1);
  EXPECT_LT(resident_bytes(), before + 400 * MiB);
}

TEST_P(Sizes, AnItemThatStartsBeyondFourGibibytesOfMemoryIsFound) {
  constexpr std::size_t stride = (std::size_t{1} << 32U) + 17;
  HostArray<char> memory(stride + 1);
  memory[0] = 1;
  memory[17] = 2;
  memory[stride] = 3;
  std::vector<char> out(2);
  Rig rig(GetParam());
  rig->run(copy_stage(GetParam()), input(memory, 1).stride(stride, 2), output(out));
  EXPECT_EQ(out, (std::vector<char>{1, 3}));
}

#endif

TEST_P(Sizes, ASlowConsumerInOrderHoldsBackOnlyAWindowOfChunks) {
  Rig rig(GetParam(), {.chunk_size = MiB, .pinned_budget = 4 * MiB, .host_threads = 3});
  constexpr std::size_t item_bytes = MiB / 2;
  std::atomic<std::size_t> produced = 0;
  std::size_t furthest_ahead = 0;
  rig->run(copy_stage(GetParam()),
           produce<char>(200, item_bytes,
                         [&](std::size_t, Items<char> items) { produced += items.count(); }),
           consume<char>(item_bytes, [&](std::size_t first, Items<const char>) {
             if (first == 0) std::this_thread::sleep_for(std::chrono::milliseconds(100));
             furthest_ahead = std::max(furthest_ahead, produced - first);
           }).in_order());
  EXPECT_LE(furthest_ahead, 20U);
}

TEST(SharedMemory, ThePageCacheCountsAsAvailable) {
  const Folder folder;
  const auto file =
      folder.write("meminfo", "MemTotal: 900 kB\nMemFree:  10 kB\nMemAvailable:  700 kB\n");
  EXPECT_EQ(detail::available_memory(file), 700 * KiB);
  EXPECT_GT(detail::available_memory(), 0U);
}

}  // namespace
}  // namespace planeflow::test
