#include <thread>

#include "support/late_gpu.hpp"
#include "support/workload.hpp"

namespace planeflow::test {
namespace {

Report copy_on(Pipeline& pipeline) {
  const std::vector<char> from(1000, 'x');
  std::vector<char> to(from.size());
  Report report = pipeline.run(copy_stage(Machine::simulated), input(from), output(to));
  EXPECT_EQ(to, from);
  return report;
}

TEST(LateStart, AStageForBothBackEndsRunsOnTheGpuHoweverSmallItsJob) {
  LateGpu late;
  EXPECT_EQ(late.starts, 0);
  EXPECT_EQ(copy_on(late.pipeline).backend_reason, "GPU 0 (simulated)");
  EXPECT_EQ(late.starts, 1);
}

TEST(LateStart, WhatNeedsNoGpuDoesNotStartCuda) {
  LateGpu late;
  std::vector<char> values(10);
  const Report report = late.pipeline.run([](const HostChunk&, Items<char>) {}, inout(values));
  EXPECT_EQ(report.backend_reason, "the stage takes only a HostChunk");
  EXPECT_FALSE(late.pipeline.is_on_device(input(values)));
  EXPECT_EQ(late.pipeline.capacity(Backend::host).lanes, usable_threads());
  EXPECT_EQ(late.starts, 0);
}

TEST(LateStart, AskingAboutTheGpuOrMakingAResidentStartsCuda) {
  EXPECT_EQ(LateGpu().pipeline.backend(), Backend::cuda);
  EXPECT_EQ(LateGpu({.streams = 7}).pipeline.capacity(Backend::cuda).lanes, 7U);
  LateGpu late;
  const std::vector<char> table(10);
  const auto resident = late.pipeline.resident(table);
  EXPECT_EQ(late.starts, 1);
}

TEST(LateStart, ThatFindsNoGpuLeavesTheHostAndSaysWhy) {
  LateGpu late({}, false);
  for (int job = 0; job < 2; ++job)
    EXPECT_EQ(copy_on(late.pipeline).backend_reason, "no GPU is visible");
  EXPECT_EQ(late.starts, 1);
}

TEST(LateStart, HappensOnceWhileOtherThreadsRunJobsOnEitherBackEnd) {
  LateGpu late;
  std::vector<std::jthread> threads;
  for (int pair = 0; pair < 3; ++pair) {
    threads.emplace_back([&] {
      std::vector<char> values(10);
      for (int job = 0; job < 20; ++job)
        late.pipeline.run([](const HostChunk&, Items<char> items) { ++*items.data(); },
                          inout(values));
      EXPECT_EQ(values[0], 20);
    });
    threads.emplace_back([&] { EXPECT_EQ(copy_on(late.pipeline).backend, Backend::cuda); });
  }
  threads.clear();
  EXPECT_EQ(late.starts, 1);
}

}  // namespace
}  // namespace planeflow::test
