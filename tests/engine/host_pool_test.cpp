#include <algorithm>
#include <numeric>
#include <thread>

#include "pool/recycler.hpp"
#include "support/rig.hpp"
#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using detail::Owned;
using Mode = Report::Mode;

/// A pool that pins with a rig's simulated device.
std::shared_ptr<detail::Recycler> pool_on(Rig& rig, std::size_t budget, std::size_t pinned_budget) {
  return std::make_shared<detail::Recycler>(
      budget, pinned_budget, [device = rig.device().shared_from_this()] { return device; });
}

/// Copies bytes that depend on `seed` into `to`, and says how that travelled.
Mode download_into(Rig& rig, std::span<char> to, char seed) {
  std::vector<char> from(to.size());
  std::iota(from.begin(), from.end(), seed);
  const Report report = rig->run(copy_stage(rig.machine()), input(from), output(to));
  EXPECT_TRUE(std::ranges::equal(from, to));
  return report.modes[1];
}

TEST(HostPool, LendsTheSameMemoryAgainForAboutTheSameSizeAndAnyType) {
  HostPool pool(MiB);
  const void* first = pool.lend<float>(1000).data();
  EXPECT_EQ(pool.kept_bytes(), 4000U);
  EXPECT_NE(pool.lend<char>(4001).data(), first);
  EXPECT_NE(pool.lend<char>(1999).data(), first);
  const HostArray<double> again = pool.lend<double>(400);
  EXPECT_EQ(again.data(), first);
  EXPECT_EQ(again.size(), 400U);
  EXPECT_NE(pool.lend<double>(400).data(), first);
}

TEST(HostPool, KeepsOnlyItsBudgetAndFreesTheOldestFirst) {
  HostPool pool(2 * MiB);
  std::array arrays{pool.lend<char>(MiB), pool.lend<char>(MiB), pool.lend<char>(MiB),
                    pool.lend<char>(3 * MiB)};
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    arrays.at(i)[0] = char('a' + i);
    arrays.at(i) = {};
  }
  EXPECT_EQ(pool.kept_bytes(), 2 * MiB);
  for (HostArray<char>& array : arrays) array = pool.lend<char>(MiB);
  EXPECT_EQ((std::array{arrays[0][0], arrays[1][0], arrays[2][0]}), (std::array{'c', 'b', '\0'}));
  arrays = {};
  pool.clear();
  EXPECT_EQ(pool.kept_bytes() + pool.pinned_bytes(), 0U);
}

TEST(HostPool, LendsAnEmptyArrayAndRefusesAnImpossibleOne) {
  HostPool pool(0);
  EXPECT_TRUE(pool.lend<float>(0).empty());
  EXPECT_THROW(static_cast<void>(pool.lend<double>(SIZE_MAX / 2)), Error);
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"host memory"},
                      [&] { static_cast<void>(pool.lend<char>(std::size_t{1} << 59U)); }));
}

TEST(HostPool, PinsMemoryOnceWhenItIsLentAgainAndDownloadsThenLandInIt) {
  Rig rig(Machine::simulated);
  const auto pool = pool_on(rig, MiB, MiB);
  const auto call = [&](char seed) {
    const Owned memory = pool->lend(MiB);
    return download_into(rig, {reinterpret_cast<char*>(memory.get()), MiB}, seed);
  };
  EXPECT_EQ(call(1), Mode::staged);
  EXPECT_EQ(pool->pinned_bytes(), 0U);
  const std::size_t pins = rig.device().tally().pins;
  for (const char seed : {'a', 'b', 'c'}) EXPECT_EQ(call(seed), Mode::pinned);
  EXPECT_EQ(rig.device().tally().pins, pins + 1);
  EXPECT_EQ(pool->pinned_bytes(), MiB);
}

TEST(HostPool, ArraysThatAreLentByTurnsDoNotTakeThePinnedBudgetFromEachOther) {
  Rig rig(Machine::simulated);
  const auto pool = pool_on(rig, GiB, 3 * MiB);
  for (int call = 0; call < 100; ++call) pool->lend(call % 2 == 0 ? MiB : 3 * MiB);
  EXPECT_EQ(rig.device().tally().pins, 1U);
  EXPECT_EQ(rig.device().tally().pinned_bytes, MiB);
  // Once only the larger is asked for, the smaller makes way.
  for (int call = 0; call < 100; ++call) pool->lend(3 * MiB);
  EXPECT_EQ(rig.device().tally().pins, 2U);
  EXPECT_EQ(rig.device().tally().pinned_bytes, 3 * MiB);
}

TEST(HostPool, MemoryThatCannotBePinnedIsLentAllTheSame) {
  Rig rig(Machine::simulated);
  const auto pool = pool_on(rig, MiB, MiB);
  const std::byte* first = pool->lend(MiB).get();
  rig.device().fail_after(0, false);
  EXPECT_EQ(pool->lend(MiB).get(), first);
  EXPECT_TRUE(rig.device().disarm());
  EXPECT_EQ(pool->pinned_bytes(), 0U);
}

TEST(HostPool, APinnedArrayMayOutliveThePoolAndThePipeline) {
  Rig rig(Machine::simulated);
  auto pool = pool_on(rig, MiB, MiB);
  pool->lend(MiB);
  Owned memory = pool->lend(MiB);
  pool.reset();
  EXPECT_EQ(download_into(rig, {reinterpret_cast<char*>(memory.get()), MiB}, 7), Mode::pinned);
  rig.close();
  EXPECT_EQ(memory.get()[1], std::byte{8});
  EXPECT_EQ(rig.device().tally().pinned_bytes, MiB);
  memory.reset();
  EXPECT_EQ(rig.device().tally().pinned_bytes, 0U);
}

TEST(HostPool, ThreadsNeverShareAnArrayOrPassABudget) {
  Rig rig(Machine::simulated);
  const auto pool = pool_on(rig, 40 * KiB, 24 * KiB);
  const auto borrow = [&](std::size_t thread) {
    for (std::size_t call = 0; call < 300; ++call) {
      const std::size_t bytes = 4 * KiB * (1 + (thread + call / 40) % 5);
      const Owned memory = pool->lend(bytes);
      std::fill_n(memory.get(), bytes, std::byte(thread));
      ASSERT_LE(rig.device().tally().pinned_bytes, 24 * KiB);
      ASSERT_LE(pool->kept_bytes(), 40 * KiB);
      if (call % 100 == 99) pool->clear();
      ASSERT_EQ(std::count(memory.get(), memory.get() + bytes, std::byte(thread)), bytes);
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t thread = 1; thread <= 4; ++thread) threads.emplace_back(borrow, thread);
  threads.clear();
  EXPECT_GT(rig.device().tally().pins, 0U);
}

class HostPoolOnGpu : public GpuTest {};

TEST_F(HostPoolOnGpu, GetsDownloadsDirectlyFromItsSecondLoanOnWithinThePinnedBudget) {
  Rig rig(Machine::gpu);
  HostPool pool(GiB, 5 * MiB);
  for (const Mode expected : {Mode::staged, Mode::pinned, Mode::pinned}) {
    HostArray<char> fits = pool.lend<char>(3 * MiB + 1);
    HostArray<char> beyond = pool.lend<char>(3 * MiB + 1);
    EXPECT_EQ(download_into(rig, fits, char(expected)), expected);
    EXPECT_EQ(download_into(rig, beyond, 9), Mode::staged);
  }
  EXPECT_EQ(pool.pinned_bytes(), 3 * MiB + 1);
}

}  // namespace
}  // namespace planeflow::test
