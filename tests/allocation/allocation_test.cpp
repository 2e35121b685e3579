// A program of its own, since it replaces `operator new`.

#include <atomic>
#include <cstdlib>
#include <new>

#include "support/workload.hpp"

namespace {

/// The allocation that brings this to 0 fails, and so do the `failures_left` after it.
std::atomic<long> allocations_left = -1;
std::atomic<long> failures_left = 0;

bool is_to_fail() {
  if (allocations_left < 0 || planeflow::test::SimulatedDevice::is_inside()) return false;
  long left = allocations_left;
  while (left > 0 && !allocations_left.compare_exchange_weak(left, left - 1)) {
  }
  return left == 0 && failures_left-- > 0;
}

}  // namespace

void* operator new(std::size_t bytes) {
  void* memory = is_to_fail() ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(OutOfMemory, Machine::host, Machine::simulated);

/// Fails the first allocation of `job`, then on a new pipeline its second, and so on to its last;
/// every other time the next twenty too.
void fail_each_allocation(Machine machine,
                          const std::function<void(Rig&, const std::function<void()>& arm)>& job) {
  bool failed = true;
  for (long allocation = 0; failed; ++allocation) {
    SCOPED_TRACE(allocation);
    Rig rig(machine, {.chunk_size = 2 * KiB, .pinned_budget = 16 * KiB, .host_threads = 2});
    const long failures = allocation % 2 == 0 ? 1 : 20;
    try {
      job(rig, [=] {
        failures_left = failures;
        allocations_left = allocation;
      });
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): one of the two right ends
    }
    allocations_left = -1;
    failed = failures_left < failures;
    ASSERT_TRUE(comes_out_right(rig, {.items = 10}));
    ASSERT_TRUE(failed || allocation > 30);
  }
}

TEST_P(OutOfMemory, AtAnyAllocationTwoJobsThrowOrAreRightAndThePipelineGoesOn) {
  fail_each_allocation(GetParam(), [](Rig& rig, const std::function<void()>& arm) {
    Workload submitted(rig,
                       {.items = 12, .in = Form::ragged, .out = Form::in_order, .table_length = 9});
    Workload run(rig, {.items = 12, .in = Form::function, .halo_after = 1, .edge = Edge::reflect});
    arm();
    Job job = submitted.submit();
    run.run();
    job.wait();
    allocations_left = -1;
    EXPECT_TRUE(submitted.is_right());
    EXPECT_TRUE(run.is_right());
  });
}

TEST_P(OutOfMemory, AtAnyAllocationAStreamWithResultsThrowsOrIsRight) {
  fail_each_allocation(GetParam(), [](Rig& rig, const std::function<void()>& arm) {
    const auto stage = plain_stage<Items<const int>, Appender<int>, Span<int>, Span<int>>(
        [](auto& chunk, auto /*in*/, auto kept, auto sum, auto calls) {
          kept.push_back(calls[0]++);
          sum[0] = static_cast<int>(chunk.count);
        });
    std::vector<int> kept;
    int sum = 0;
    int calls = 0;
    arm();
    rig->run({.max_items = 1}, stage,
             produce_until<int>(1, [](std::size_t first, Items<int>) { return first < 3 ? 1 : 0; }),
             append(kept), accumulate(sum), carry(calls));
    allocations_left = -1;
    EXPECT_EQ(kept, (std::vector{0, 1, 2}));
    EXPECT_EQ(sum, 3);
    EXPECT_EQ(calls, 3);
  });
}

}  // namespace
}  // namespace planeflow::test
