// Types at run time, sources and sinks, regions and windows.

#include <atomic>
#include <complex>
#include <mutex>
#include <numeric>
#include <thread>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using Bytes = std::vector<char>;

PLANEFLOW_TEST_EVERYWHERE(Seams);

Bytes some_bytes(std::size_t count) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<char>(pattern(1, i));
  return bytes;
}

Report copy_any(Rig& rig, const AnyBinding& from, const AnyBinding& to,
                const JobOptions& options = {}) {
  const auto copy = copy_stage(rig.machine());
  const auto as_bytes = [copy](const auto& chunk, std::span<const AnyItems> items) {
    const std::size_t bytes = items[0].element_count() * items[0].dtype().bytes;
    copy(chunk, Items<const char>({items[0].data(), 1, bytes, bytes}),
         Items<char>({items[1].data(), 1, bytes, bytes}));
  };
  return rig->run(
      options,
      overload(
          [=](const CudaChunk& chunk, std::span<const AnyItems> items) { as_bytes(chunk, items); },
          [=](const HostChunk& chunk, std::span<const AnyItems> items) { as_bytes(chunk, items); }),
      std::vector{from, to});
}

TEST(DType, TellsTypesOfOneSizeApartAndReadsItsOwnNames) {
  const std::vector names{dtype_of<float>.name(),
                          dtype_of<const std::int32_t>.name(),
                          dtype_of<std::uint32_t>.name(),
                          dtype_of<std::array<char, 4>>.name(),
                          dtype_of<Float16>.name(),
                          dtype_of<bool>.name(),
                          dtype_of<std::complex<float>>.name()};
  EXPECT_EQ(names, (std::vector<std::string>{"float32", "int32", "uint32", "void32", "float16",
                                             "bool", "complex64"}));
  EXPECT_EQ(DType::parse("int16"), dtype_of<std::int16_t>);
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"\"half\"", "float16"}, [] { DType::parse("half"); }));
}

TEST(AnyBinding, IsNeverTakenForAnotherTypeOfTheSameSize) {
  std::vector<int> values(4);
  const AnyBinding any = input(values);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"int32, not float32"},
                      [&] { static_cast<void>(any.as<const float>()); }));
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"const"}, [&] { static_cast<void>(any.as<int>()); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"int32, not uint32"}, [&] {
    Rig(Machine::host)
        ->run([](const HostChunk&, AnyItems items) { static_cast<void>(items.as<const Word>()); },
              any);
  }));
}

/// Keeps what it is given, and checks that the calls are those that its access allows.
class Recorder final : public Sink {
 public:
  Recorder(DType dtype, const Lengths& lengths, Access access)
      : Sink(dtype, lengths, access), bytes(lengths.total() * dtype.bytes) {}

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
    const std::scoped_lock lock(mutex_);
    EXPECT_EQ(from.size() % dtype().bytes, 0U);
    EXPECT_TRUE(access() == Access::any_part || from.size() == lengths()[item] * dtype().bytes);
    EXPECT_TRUE(access() != Access::in_order || item == calls);
    ++calls;
    std::ranges::copy(
        from, detail::as_bytes(bytes.data()) + (lengths().start(item) + first) * dtype().bytes);
  }
  void commit() override { ++commits; }

  Bytes bytes;
  std::size_t calls = 0;
  int commits = 0;

 private:
  std::mutex mutex_;
};

TEST_P(Seams, ASinkGetsOnlyTheCallsThatItTakesEvenOfElementsLargerThanASlot) {
  Rig rig(GetParam(), {.chunk_size = 20 * KiB, .pinned_budget = 8 * KiB});
  const Lengths lengths(std::vector<std::size_t>{0, 3, 0, 0, 11, 1, 1, 40, 0});
  for (const std::size_t element : {3UL, 700UL, 5000UL}) {
    const DType dtype{DType::Kind::opaque, element};
    const Bytes in = some_bytes(lengths.total() * element);
    for (const Access access : {Access::any_part, Access::whole_items, Access::in_order}) {
      Recorder sink(dtype, lengths, access);
      copy_any(rig, input(AnyBinding::input(in.data(), dtype, lengths).source()), output(sink));
      EXPECT_EQ(sink.bytes, in);
      EXPECT_EQ(sink.commits, 1);
      EXPECT_TRUE(access == Access::any_part || sink.calls == lengths.count());
    }
  }
}

TEST_P(Seams, ASinkIsNotCommittedAfterAFailedCheckAndGetsNothing) {
  Rig rig(GetParam());
  const Bytes in = some_bytes(100);
  Recorder sink(dtype_of<char>, {10, 10}, Access::any_part);
  EXPECT_THROW(copy_any(rig, input(in, 10), output(sink),
                        {.check = [] { throw std::range_error("unfit"); }}),
               std::range_error);
  EXPECT_EQ(sink.calls, 0U);
  EXPECT_EQ(sink.commits, 0);
}

TEST_P(Seams, ProduceAndConsumeSeeEachItemWhenAllAreEmpty) {
  Rig rig(GetParam());
  const std::vector<std::size_t> lengths(5, 0);
  for (const bool in_order : {false, true}) {
    std::size_t produced = 0;
    std::size_t consumed = 0;
    const auto in =
        produce<char>(lengths, [&](std::size_t, Items<char> items) { produced += items.count(); });
    const auto out = consume<char>(
        lengths, [&](std::size_t, Items<const char> items) { consumed += items.count(); });
    rig->run(copy_stage(GetParam()), in_order ? in.in_order() : in,
             in_order ? out.in_order() : out);
    EXPECT_EQ(produced, 5U);
    EXPECT_EQ(consumed, 5U);
  }
}

/// Calls `test` with inputs of every kind that hold `bytes`, cut into `lengths`.
void for_each_input(Rig& rig, Bytes& bytes, const std::vector<std::size_t>& lengths,
                    const std::function<void(const AnyBinding&)>& test) {
  const Lengths items(lengths);
  test(AnyBinding(input(bytes)).cut(items));
  const OnDevice<char> on_device(rig, bytes);
  test(AnyBinding::input(on_device.data(), dtype_of<char>, items));
  const detail::Owned pin = rig.pin(bytes.data(), bytes.size());
  test(AnyBinding(input(bytes)).cut(items));
  std::size_t due = 0;
  test(produce<char>(lengths, [&](std::size_t first, Items<char> part) {
         EXPECT_EQ(std::exchange(due, first + part.count()), first);
         std::copy_n(&bytes[items.start(first)], part.element_count(), part.data());
       }).in_order());
}

TEST_P(Seams, RegionsMakeTilesTheItemsOfAJob) {
  constexpr std::size_t rows = 600;
  constexpr std::size_t columns = 1500;
  Bytes in = some_bytes(2 * rows * columns);
  std::vector<Region> tiles{{}};
  for (const std::size_t item : {0UL, 1UL}) {
    tiles.push_back({item, 1000, 500, rows, columns});
    tiles.push_back({item, 0, 1000, rows, columns});
  }
  Rig rig(GetParam(), {.chunk_size = 700 * KiB, .pinned_budget = MiB});
  for_each_input(rig, in, {rows * columns, rows * columns}, [&](const AnyBinding& whole) {
    std::atomic<std::size_t> inspected = 0;
    const auto inspector = [&](std::size_t item, std::size_t first,
                               std::span<const std::byte> seen) {
      inspected += seen.size();
      EXPECT_EQ(static_cast<char>(seen.back()),
                in[item * rows * columns + first + seen.size() - 1]);
    };
    Recorder sink(dtype_of<char>, {2, rows * columns}, Access::in_order);
    const Report report =
        copy_any(rig, whole.inspect(inspector).regions(tiles), output(sink).regions(tiles));
    EXPECT_EQ(report.items, 2U);
    EXPECT_EQ(sink.bytes, in);
    EXPECT_EQ(inspected, rig->is_on_device(whole) ? 0 : in.size());
  });
  Bytes out(in.size());
  const detail::Owned pin = rig.pin(out.data(), out.size());
  copy_any(rig, AnyBinding(input(in, rows * columns)).regions(tiles),
           AnyBinding(output(out, rows * columns)).regions(tiles));
  EXPECT_EQ(out, in);
}

TEST(Regions, ThatLeaveTheirItemOrLeaveASinkUnwrittenAreRefused) {
  Bytes memory(20);
  const AnyBinding whole = output(memory, 10);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"region 1", "element 10 of item 0"},
                      [&] { static_cast<void>(whole.regions({{}, {0, 1, 2, 3, 4}})); }));
  Recorder sink(dtype_of<char>, {2, 10}, Access::whole_items);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"have 10 elements", "has 20"},
                      [&] { static_cast<void>(output(sink).regions({{1, 0, 10}})); }));
}

TEST_P(Seams, WindowsHaveTheirSamplesFromEveryKindOfInput) {
  const std::vector<std::size_t> lengths{5000, 3, 0, 64, 65, 9000};
  Bytes in = some_bytes(Lengths(lengths).total());
  Rig rig(GetParam(), {.chunk_size = 6 * KiB, .pinned_budget = 16 * KiB});
  for (const std::size_t step : {1UL, 24UL, 64UL, 1000UL}) {
    Bytes expected;
    const char* signal = in.data();
    for (const std::size_t length : lengths) {
      for (std::size_t start = 0; start + 64 <= length; start += step) {
        expected.insert(expected.end(), signal + start, signal + start + 64);
      }
      signal += length;
    }
    for_each_input(rig, in, lengths, [&](const AnyBinding& signals) {
      Bytes out(expected.size());
      copy_any(rig, windows(signals, 64, step), output(out, 64));
      EXPECT_EQ(out, expected) << step;
    });
  }
}

TEST_P(Seams, WindowsAtListedStartsMayOverlapRepeatAndGoBack) {
  Bytes in = some_bytes(10'000);
  const std::vector<std::size_t> starts{0, 10, 10, 99, 5000, 5050, 20, 9900};
  Bytes expected;
  for (const std::size_t start : starts)
    expected.insert(expected.end(), &in[start], &in[start] + 100);
  Rig rig(GetParam(), {.chunk_size = 600});
  for_each_input(rig, in, {in.size()}, [&](const AnyBinding& signal) {
    Bytes out(expected.size());
    copy_any(rig, windows(signal, 100, starts), output(out, 100));
    EXPECT_EQ(out, expected);
  });
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"window 0", "from 9901", "has 10000"},
                      [&] { windows(in, 100, {9901}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"step of 0"}, [&] { windows(in, 100, 0); }));
}

TEST(Windows, SendTheSamplesThatTheyShareOnce) {
  const Bytes in = some_bytes(100'000);
  Bytes out(991'000);
  Rig rig(Machine::simulated, {.chunk_size = 4 * MiB});
  rig->run(copy_stage(Machine::simulated), windows(in, 1000, 100), output(out, 1000));
  EXPECT_EQ(rig.device().tally().uploaded_bytes, in.size() + 991 * sizeof(std::size_t));
  EXPECT_EQ(out.back(), in.back());
}

TEST_P(Seams, NoChunkCrossesABreakAndNoneStartsAtABarrierBeforeAllEarlierOnesAreDrained) {
  Rig rig(GetParam(), {.host_threads = 3});
  std::atomic<std::size_t> drained = 0;
  std::vector<std::size_t> counts(30);
  const auto fill = [&](std::size_t first, Items<char> items) {
    counts[first] = items.count();
    EXPECT_GE(drained, first >= 20 ? 20U : 0U);
  };
  const auto drain = [&](std::size_t /*first*/, Items<const char> items) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    drained += items.count();
  };
  const JobOptions options{.max_items = 8, .breaks = {3, 3, 99}, .barriers = {20}};
  rig->run(options, copy_stage(GetParam()), produce<char>(30, 1, fill), consume<char>(1, drain));
  std::erase(counts, 0);
  EXPECT_EQ(counts, (std::vector<std::size_t>{3, 8, 8, 1, 8, 2}));
}

TEST_P(Seams, WhatAStageLeavesUnfinishedOnSeeingACancellationIsNotDrained) {
  Rig rig(GetParam());
  std::atomic<bool> entered = false;
  const auto wait = [&](const detail::Chunk& chunk, Items<char> /*out*/) {
    entered = true;
    while (!chunk.cancelled()) std::this_thread::yield();
  };
  Job job =
      rig->submit(overload([&](const CudaChunk& chunk, Items<char> out) { wait(chunk, out); },
                           [&](const HostChunk& chunk, Items<char> out) { wait(chunk, out); }),
                  consume<char>(1, 1, [](auto, auto) { ADD_FAILURE() << "drained"; }));
  while (!entered) std::this_thread::yield();
  job.cancel();
  EXPECT_TRUE(refuses(Kind::cancelled, {}, [&] { job.wait(); }));
}

}  // namespace
}  // namespace planeflow::test
