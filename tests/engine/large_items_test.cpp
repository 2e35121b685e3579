// `produce` and `consume` with items that are larger than a slot.

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t item_length = 1200 * KiB;
/// The ring holds less than one item, and chunks are of one item.
const Config small_ring{.chunk_size = 1, .pinned_budget = 2 * MiB, .host_threads = 2};

/// Each of two calls returns only once the other has begun.
class Meeting {
 public:
  bool attend() {
    std::unique_lock lock(mutex_);
    ++present_;
    arrived_.notify_all();
    return arrived_.wait_for(lock, 20s, [this] { return present_ >= 2; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t present_ = 0;
};

void write_number(std::size_t first, Items<char> items) {
  std::memset(items.data(), int(first), items.element_count());
}

bool has_number(std::size_t first, Items<const char> items) {
  const std::vector<char> expected(items.element_count(), char(first));
  return std::memcmp(items.data(), expected.data(), expected.size()) == 0;
}

TEST(LargeItems, AreProducedAndConsumedByManyThreadsAtOnce) {
  if (usable_threads() < 2) GTEST_SKIP() << "one core";
  Rig rig(Machine::simulated, small_ring);
  Meeting producers;
  std::atomic<std::size_t> made = 0;
  std::atomic<std::size_t> right = 0;
  const auto make = [&](std::size_t first, Items<char> items) {
    EXPECT_TRUE(producers.attend());
    write_number(first, items);
    ++made;
  };
  // The first call waits for an item beyond the window of chunks, so it holds up no chunk.
  Meeting consumers;
  const auto take = [&](std::size_t first, Items<const char> items) {
    EXPECT_TRUE((first != 0 && first != 29) || consumers.attend());
    right += has_number(first, items) ? 1 : 0;
  };
  rig->run(copy_stage(rig.machine()), produce<char>(30, item_length, make),
           consume<char>(item_length, take));
  EXPECT_EQ(made, 30U);
  EXPECT_EQ(right, 30U);
}

TEST(LargeItems, DoNotCrossABarrier) {
  Rig rig(Machine::simulated, small_ring);
  std::atomic<std::size_t> consumed = 0;
  const auto make = [&](std::size_t first, Items<char> items) {
    EXPECT_GE(consumed, first / 3 * 3);
    write_number(first, items);
  };
  const auto take = [&](std::size_t first, Items<const char> items) {
    consumed += has_number(first, items) ? 1 : 0;
  };
  rig->run({.barriers = {3, 6}}, copy_stage(rig.machine()), produce<char>(9, item_length, make),
           consume<char>(item_length, take));
  EXPECT_EQ(consumed, 9U);
}

TEST(LargeItems, OfAnyLengthComeOnceAndWhatTheirFunctionsThrowComesThrough) {
  const std::vector<std::size_t> lengths{0,      item_length, 5, 0, 2 * item_length,
                                         70'000, item_length, 0};
  for (std::size_t failing = 0; failing <= 2 * lengths.size(); ++failing) {
    Rig rig(Machine::simulated, {.pinned_budget = 2 * MiB, .host_threads = 1 + failing % 3});
    std::vector<std::atomic<int>> calls(2 * lengths.size());
    const auto count = [&](std::size_t call) {
      EXPECT_EQ(++calls[call], 1) << call;
      if (call == failing) throw std::range_error("its own");
    };
    const auto make = [&](std::size_t first, Items<char> items) {
      for (std::size_t i = 0; i < items.count(); ++i) count(first + i);
    };
    const auto take = [&](std::size_t first, Items<const char> items) {
      for (std::size_t i = 0; i < items.count(); ++i) count(lengths.size() + first + i);
    };
    const auto run = [&] {
      rig->run(copy_stage(rig.machine()), produce<char>(lengths, make),
               consume<char>(lengths, take));
    };
    if (failing < calls.size()) {
      EXPECT_THROW(run(), std::range_error) << failing;
    } else {
      run();
      EXPECT_TRUE(std::ranges::all_of(calls, [](const auto& each) { return each == 1; }));
    }
  }
}

}  // namespace
}  // namespace planeflow::test
