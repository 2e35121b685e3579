// Mistakes and surroundings that could make a pipeline wait for ever.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using namespace std::chrono_literals;

PLANEFLOW_TEST_EVERYWHERE(Hangs);

Config one_lane() { return {.streams = 1, .chunk_size = KiB, .host_threads = 1}; }

TEST_P(Hangs, AStageThatDestroysAnUnfinishedJobCancelsItAndFails) {
  Rig rig(GetParam(), one_lane());
  Workload inner(rig, {.items = 50'000});
  std::optional<Job> job = inner.submit();
  Workload outer(rig, {.items = 1});
  outer.on_chunk = [&](const auto& /*chunk*/) { job.reset(); };
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"destroyed an unfinished Job"}, [&] { outer.run(); }));
  EXPECT_TRUE(comes_out_right(rig, {}));
}

TEST_P(Hangs, AStageMayDestroyTheHandleOfItsOwnJob) {
  Rig rig(GetParam(), one_lane());
  Workload workload(rig, {});
  std::promise<Job> handle;
  std::atomic<int> calls = 0;
  workload.on_chunk = [&](const auto& /*chunk*/) {
    if (++calls == 1) static_cast<void>(handle.get_future().get());
  };
  handle.set_value(workload.submit());
  rig.close();
  EXPECT_EQ(calls, 1);
}

TEST_P(Hangs, AStagesHelperThreadThatRunsAJobOfTheSamePipelineGetsAnError) {
  Rig rig(GetParam(), one_lane());
  Workload outer(rig, {.items = 1});
  outer.on_chunk = [&](const auto& /*chunk*/) {
    std::async(std::launch::async, [&] { Workload(rig, {}).run(); }).get();
  };
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"wait for this very thread"}, [&] { outer.run(); }));
  EXPECT_TRUE(comes_out_right(rig, {}));
}

TEST(HostHangs, AJobBehindAStageThatOnlyTakesLongIsNoSuchCase) {
  Rig rig(Machine::host, one_lane());
  std::atomic<bool> entered = false;
  Workload slow(rig, {.items = 1});
  slow.on_chunk = [&](const auto& /*chunk*/) {
    entered = true;
    std::this_thread::sleep_for(3s);
  };
  Job job = slow.submit();
  while (!entered) std::this_thread::yield();
  EXPECT_TRUE(std::async(std::launch::async, [&] { return bool(comes_out_right(rig, {})); }).get());
}

// The sanitizers count what is left behind on purpose, and start no thread after a fork.
#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)

TEST(HostHangs, AStageThatDestroysItsOwnPipelineFails) {
  std::optional<Pipeline> pipeline(one_lane());
  std::vector<int> out(1);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"destroyed its own Pipeline"}, [&] {
    pipeline->run([&](const HostChunk&, Items<int>) { pipeline.reset(); }, output(out));
  }));
}

TEST_P(Hangs, InAForkedChildOldHandlesThrowTheirDestructorsReturnAndANewPipelineWorks) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  for (int round = 0; round < 10; ++round) {
    Workload workload(rig, {.items = 2000});
    std::optional<Job> job = workload.submit();
    std::this_thread::sleep_for(round * 200us);
    const pid_t child = fork();
    // An exception must end the child, and not let it go on to the other tests.
    const auto as_child = [&]() noexcept {
      alarm(30);
      std::vector<int> out(100'000);
      const auto run = [&](Pipeline& pipeline) {
        pipeline.run(elementwise([] { return 1; }), output(out));
      };
      const bool refused = refuses(Kind::invalid_argument, {"fork"}, [&] { job->wait(); }) &&
                           refuses(Kind::invalid_argument, {"fork"}, [&] { job->cancel(); }) &&
                           refuses(Kind::invalid_argument, {"fork"}, [&] { run(*rig); });
      job.reset();
      rig.close();
      {
        Pipeline fresh;
        run(fresh);
      }
      _exit(refused && out == std::vector(out.size(), 1) ? 0 : 1);
    };
    if (child == 0) as_child();
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    job->wait();
    EXPECT_TRUE(workload.is_right());
  }
}

#endif

}  // namespace
}  // namespace planeflow::test
