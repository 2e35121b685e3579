// Submitted jobs, many threads, and TBB around and inside the pipeline.

#include <sched.h>
#include <tbb/parallel_for.h>
#include <tbb/task_group.h>

#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "base/threads.hpp"
#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using namespace std::chrono_literals;

PLANEFLOW_TEST_EVERYWHERE(Jobs);

void await(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(100us);
}

TEST_P(Jobs, ManyThreadsFeedOnePipelineAndCallsOnALaneNeverOverlap) {
  Rig rig(GetParam(), {.chunk_size = 8 * KiB, .pinned_budget = 64 * KiB, .host_threads = 3});
  std::array<std::atomic<int>, 3> on_lane{};
  std::vector<std::jthread> threads;
  for (std::size_t thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::size_t job = 0; job < 20; ++job) {
        Workload workload(rig,
                          {.items = 5 * job, .in = all_forms.at(thread), .table_length = job % 3});
        workload.on_chunk = [&](const detail::Chunk& chunk) {
          EXPECT_EQ(++on_lane.at(chunk.lane), 1);
          std::this_thread::yield();
          --on_lane.at(chunk.lane);
        };
        job % 2 == 0 ? workload.run() : workload.submit().wait();
        EXPECT_TRUE(workload.is_right());
      }
    });
  }
}

TEST_P(Jobs, ASubmittedJobEndsWithoutAWaiterAndItsProgressOnlyRises) {
  Rig rig(GetParam(), {.chunk_size = KiB, .host_threads = 1});
  Workload workload(rig, {.items = 1000});
  Job job = workload.submit();
  double last = 0;
  await([&] {
    const double progress = job.progress();
    EXPECT_GE(progress, std::exchange(last, progress));
    return job.ready();
  });
  EXPECT_EQ(job.progress(), 1);
  EXPECT_TRUE(workload.is_right());
  EXPECT_EQ(job.wait().items, job.wait().items);
}

TEST_P(Jobs, ASmallJobDoesNotWaitForTheWholeOfALargeOne) {
  Rig rig(GetParam(), {.chunk_size = 1, .pinned_budget = 64 * KiB});
  Workload large(rig, {.items = 20'000});
  std::atomic<std::size_t> launched = 0;
  large.on_chunk = [&](const auto& /*chunk*/) {
    ++launched;
    std::this_thread::sleep_for(1ms);
  };
  Job job = large.submit();
  await([&] { return launched > 0; });
  EXPECT_TRUE(comes_out_right(rig, {.items = 5}));
  EXPECT_LT(launched, 10'000U);
  job.cancel();
}

TEST(Pool, HelpsASmallRunWithALargeInput) {
  if (usable_threads() < 2) GTEST_SKIP() << "TBB has no worker";
  Rig rig(Machine::simulated, {.host_threads = 4});
  const std::vector<char> bytes(1800 * KiB);
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> helped = false;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  const auto await_help = [&](std::size_t, std::size_t, std::span<const std::byte>) {
    if (std::this_thread::get_id() != caller) helped = true;
    await([&] { return helped || std::chrono::steady_clock::now() > deadline; });
  };
  const Report report =
      rig->run([](const CudaChunk&, std::span<const AnyItems>) {},
               std::vector{AnyBinding(input(bytes, bytes.size())).inspect(await_help)});
  EXPECT_TRUE(helped);
  EXPECT_EQ(report.chunks, 1U);
  EXPECT_EQ(rig.device().tally().callbacks_asked_for, 0U);
}

TEST_P(Jobs, AFullQueueBlocksTheSubmitter) {
  Rig rig(GetParam());
  std::atomic<bool> open = false;
  std::atomic<std::size_t> submitted = 0;
  std::deque<Workload> workloads;
  std::jthread submitter([&] {
    std::vector<Job> jobs;
    for (; submitted < 100; ++submitted) {
      Workload& workload = workloads.emplace_back(rig, Scenario{.items = 1});
      workload.on_chunk = [&](const auto& /*chunk*/) { open.wait(false); };
      jobs.push_back(workload.submit());
    }
  });
  await([&] { return submitted >= 64; });
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(submitted, 64U);
  open = true;
  open.notify_all();
  submitter.join();
  for (const Workload& workload : workloads) EXPECT_TRUE(workload.is_right());
}

TEST(Producers, IssueJobsThemselvesOnlyOnceTheQueueIsFull) {
  Rig rig(Machine::simulated);
  const auto producer = std::this_thread::get_id();
  std::atomic<bool> service_is_held = false;
  std::atomic<bool> has_issued = false;
  std::deque<Workload> workloads;
  std::vector<Job> jobs;
  for (std::size_t number = 0; number < 70; ++number) {
    Workload& workload =
        workloads.emplace_back(rig, Scenario{.in = Form::pinned, .out = Form::pinned});
    workload.on_chunk = [&, number](const detail::Chunk& /*chunk*/) {
      if (std::this_thread::get_id() == producer) has_issued = true;
      if (number > 0) return;
      service_is_held = true;
      await([&] { return has_issued.load(); });
    };
    jobs.push_back(workload.submit());
    await([&] { return service_is_held.load(); });
    EXPECT_EQ(has_issued, number >= 64);
  }
  for (Job& job : jobs) job.wait();
  for (const Workload& workload : workloads) EXPECT_TRUE(workload.is_right());
}

TEST_P(Jobs, OneJobsFailureOrCancellationLeavesTheOthersWhole) {
  Rig rig(GetParam(), {.chunk_size = KiB, .pinned_budget = 16 * KiB});
  Workload failing(rig, {.items = 500});
  Workload cancelled(rig, {.items = 50'000});
  Workload sound(rig, {.items = 500});
  failing.on_chunk = [](const detail::Chunk& chunk) {
    if (chunk.first > 100) throw std::range_error("the stage's own");
  };
  cancelled.on_chunk = [](const auto& /*chunk*/) { std::this_thread::sleep_for(100us); };
  std::array jobs{failing.submit(), cancelled.submit(), sound.submit()};
  EXPECT_THROW(jobs[0].wait(), std::range_error);
  EXPECT_THROW(jobs[0].wait(), std::range_error);
  jobs[1].cancel();
  EXPECT_TRUE(refuses(Kind::cancelled, {}, [&] { jobs[1].wait(); }));
  jobs[2].wait();
  jobs[2].cancel();
  EXPECT_EQ(jobs[2].wait().items, 500U);
  EXPECT_TRUE(sound.is_right());
}

TEST_P(Jobs, AnExceptionFromProduceOrConsumeComesThroughUnchanged) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  std::vector<char> memory(100'000);
  const auto throws = [](std::size_t first, auto /*items*/) {
    if (first > 0) throw 42;  // NOLINT(bugprone-std-exception-baseclass)
  };
  EXPECT_THROW(rig->run(copy_stage(GetParam()), input(memory), consume<char>(1, throws)), int);
  EXPECT_THROW(
      rig->run(copy_stage(GetParam()), produce<char>(memory.size(), 1, throws), output(memory)),
      int);
  EXPECT_TRUE(comes_out_right(rig, {}));
}

TEST_P(Jobs, DestroyingAPipelineOrAJobWaitsForWhatIsInFlight) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  Workload dropped(rig, {.items = 500});
  Workload outliving(rig, {.items = 500});
  static_cast<void>(dropped.submit());
  EXPECT_TRUE(dropped.is_right());
  Job job = outliving.submit();
  rig.close();
  EXPECT_TRUE(outliving.is_right());
  EXPECT_EQ(job.wait().items, 500U);
}

TEST_P(Jobs, SubmitCopiesTheStage) {
  Rig rig(GetParam());
  std::vector<int> out(1);
  const auto token = std::make_shared<int>(7);
  Job job =
      rig->submit([token](const HostChunk&, Items<int> to) { to[0][0] = *token; }, output(out));
  job.wait();
  EXPECT_EQ(out[0], 7);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_P(Jobs, StartingOrAwaitingAJobFromInsideAStageIsAnErrorNotADeadlock) {
  Rig rig(GetParam());
  Workload inner(rig, {});
  Job earlier = inner.submit();
  for (const std::function<void()>& nested : {std::function<void()>([&] { inner.run(); }),
                                              {[&] { inner.submit().wait(); }},
                                              {[&] { earlier.wait(); }}}) {
    Workload outer(rig, {});
    outer.on_chunk = [&](const auto& /*chunk*/) { nested(); };
    EXPECT_TRUE(refuses(Kind::invalid_argument, {"its own pipeline"}, [&] { outer.run(); }));
  }
}

TEST_P(Jobs, AStageMayRunAJobOfAnotherPipeline) {
  Rig outer(GetParam(), {.chunk_size = 8 * KiB});
  Rig inner(Machine::host, {.chunk_size = KiB});
  Workload workload(outer, {});
  workload.on_chunk = [&](const auto& /*chunk*/) { EXPECT_TRUE(comes_out_right(inner, {})); };
  workload.run();
  EXPECT_TRUE(workload.is_right());
}

TEST_P(Jobs, RunEndsWhenEveryTbbWorkerIsInsideItToo) {
  Rig rig(GetParam(), {.chunk_size = KiB, .pinned_budget = 16 * KiB});
  tbb::parallel_for(0, 64, [&](int /*task*/) { EXPECT_TRUE(comes_out_right(rig, {})); });
}

TEST_P(Jobs, RunInsideACancelledTaskGroupGivesTheWholeOutput) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  Workload workload(rig, {});
  workload.on_chunk = [](const auto& /*chunk*/) {
    std::atomic<int> ran = 0;
    tbb::parallel_for(0, 10, [&](int /*task*/) { ++ran; });
    EXPECT_EQ(ran, 10);
  };
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    workload.run();
  });
  EXPECT_TRUE(workload.is_right());
}

[[noreturn]] void run_on_one_core(Machine machine) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  bool right = true;
  for (const std::optional<std::size_t> threads : {std::optional<std::size_t>(), {8}}) {
    Rig rig(machine, {.chunk_size = KiB, .host_threads = threads});
    Workload submitted(rig, {});
    submitted.submit().wait();
    right = right && submitted.is_right() && comes_out_right(rig, {});
  }
  std::_Exit(right ? 0 : 1);
}

TEST_P(Jobs, AJobOnOneCoreEndsSilently) {
  EXPECT_EXIT(run_on_one_core(GetParam()), testing::ExitedWithCode(0), "^$");
}

TEST(Threads, AContainersQuotaLimitsThem) {
  const Folder version1;
  version1.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  version1.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(detail::usable_threads(version1 / ""), 1U);
  const Folder version2;
  version2.write("proc/self/cgroup", "0::/outer/inner\n");
  version2.write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(detail::usable_threads(version2 / ""), std::size_t(tbb::info::default_concurrency()));
  version2.write("sys/fs/cgroup/outer/cpu.max", "100000 100000\n");
  EXPECT_EQ(detail::usable_threads(version2 / ""), 1U);
}

}  // namespace
}  // namespace planeflow::test
