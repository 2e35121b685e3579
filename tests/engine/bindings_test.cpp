#include <sys/mman.h>
#include <ranges>

#include <atomic>
#include <numeric>
#include <set>

#include <planeflow/detail/file.hpp>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using Mode = Report::Mode;

constexpr std::array all_transfers{Transfer::automatic, Transfer::staged, Transfer::registered,
                                   Transfer::zero_copy};

PLANEFLOW_TEST_EVERYWHERE(Bindings);
PLANEFLOW_TEST_ON(Modes, Machine::simulated, Machine::gpu);
PLANEFLOW_TEST_ON(Stages, Machine::host, Machine::simulated);

TEST_P(Bindings, EveryFormOfInputWorksWithEveryFormOfOutputInEveryMode) {
  for (const Transfer transfer : all_transfers) {
    Rig rig(GetParam(), {.chunk_size = 8 * KiB, .transfer = transfer});
    for (const Form in : all_forms) {
      for (const Form out : all_forms) {
        EXPECT_TRUE(comes_out_right(rig, {.in = in, .out = out}));
        EXPECT_TRUE(comes_out_right(rig, {.in = in,
                                          .out = out,
                                          .in_place = is_in_memory(out),
                                          .halo_before = 2,
                                          .halo_after = 1,
                                          .table_length = 9}));
      }
    }
  }
}

TEST_P(Bindings, AnItemLargerThanThePinnedBudgetWorksInEveryForm) {
  Rig rig(GetParam(), {.pinned_budget = 32 * KiB});
  for (const Form form : all_forms) {
    for (const bool resident : {false, true}) {
      EXPECT_TRUE(comes_out_right(rig, {.items = 4,
                                        .in_length = 30'001,
                                        .out_length = 40'003,
                                        .in = form,
                                        .out = form,
                                        .in_place = resident && is_in_memory(form),
                                        .halo_before = resident ? 1U : 0U,
                                        .table_length = 20'000,
                                        .resident = resident}));
    }
  }
}

TEST_P(Bindings, FunctionsWorkOverManyMegabytesWithAHalo) {
  Rig rig(GetParam(), {.chunk_size = 300 * KiB});
  for (const Form form : {Form::function, Form::ragged_function, Form::in_order}) {
    EXPECT_TRUE(comes_out_right(rig, {.items = 900,
                                      .in_length = 1500,
                                      .out_length = 1700,
                                      .in = form,
                                      .out = form,
                                      .halo_before = 1,
                                      .halo_after = 1}));
  }
}

TEST_P(Bindings, AHaloWiderThanTheJobSeesZeros) {
  Rig rig(GetParam(), {.chunk_size = 1});
  EXPECT_TRUE(comes_out_right(rig, {.items = 3, .halo_before = 10, .halo_after = 7}));
}

TEST_P(Bindings, EachEdgeGivesItsItemsInEveryFormEvenIfTheHaloIsWiderThanTheJob) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  for (const Edge edge : {Edge::nearest, Edge::reflect, Edge::wrap}) {
    for (const Form in : all_forms) {
      if (edge == Edge::wrap && !is_in_memory(in) && in != Form::store) continue;
      for (const std::size_t items : {1UL, 3UL, 40UL}) {
        EXPECT_TRUE(comes_out_right(
            rig, {.items = items, .in = in, .halo_before = 2, .halo_after = 7, .edge = edge}));
      }
    }
  }
}

TEST_P(Modes, WideRowsOfPinnedMemoryNeedNoStaging) {
  Rig rig(GetParam(), {.chunk_size = 32 * KiB});
  Workload workload(rig, {100, 300, 400, Form::pinned_strided, Form::pinned_strided});
  const Report report = workload.run();
  EXPECT_TRUE(workload.is_right());
  EXPECT_EQ(report.modes[0], Mode::pinned);
  EXPECT_EQ(report.peak_pinned_bytes, 0U);
}

TEST(ChunkPlan, AWideHaloGetsChunksBesideWhichItIsSmall) {
  Rig rig(Machine::simulated);
  constexpr std::size_t slice = MiB;
  const HostArray<char> volume(192 * slice);
  rig->run(plain_stage<Items<const char>>([](auto&, auto) {}), input(volume, slice).halo(4, 4));
  EXPECT_LT(rig.device().tally().uploaded_bytes, volume.size() * 5 / 4);
}

TEST(ChunkPlan, AChunkOfEqualItemsIsTheLargestThatFits) {
  constexpr std::size_t item_bytes = 3 * sizeof(int);
  const std::vector<int> values(3UL * 103);
  for (const std::size_t unit : {1UL, 10UL}) {
    for (const std::size_t fitting : {0UL, 9UL, 10UL, 29UL, 100UL, 102UL, 103UL, 104UL}) {
      for (const std::size_t spare : {1UL, item_bytes - 1}) {
        Rig rig(Machine::simulated, {.chunk_size = fitting * item_bytes + spare});
        const Report report =
            rig->run({.multiple_of = unit}, plain_stage<Items<const int>>([](auto&, auto) {}),
                     input(values, 3));
        const std::size_t items = fitting >= 103 ? 103 : std::max(fitting / unit * unit, unit);
        EXPECT_EQ(report.chunk_bytes, items * item_bytes) << fitting << " in units of " << unit;
      }
    }
  }
}

TEST(Ranges, ARangeOfSmallArraysIsBoundAsThePackedMemoryThatItIs) {
  std::vector<std::array<float, 3>> points(1000, {1, 2, 3});
  const Report report = Pipeline({.backend = Backend::host})
                            .run(
                                [&](const HostChunk& chunk, Items<float> items) {
                                  EXPECT_EQ(items.data(), points[chunk.first].data());
                                  EXPECT_EQ(items.length(0), 3U);
                                },
                                inout(points));
  EXPECT_EQ(report.items, 1000U);
  EXPECT_EQ(report.modes, std::vector{Mode::in_place});
}

TEST_P(Bindings, TheLastChunkIsCopiedAtItsOwnLengthOnAReusedPipeline) {
  constexpr std::size_t per_chunk = 16;
  Rig rig(GetParam(), {.pinned_budget = 64 * KiB});
  for (const std::size_t items :
       {0UL, 1UL, per_chunk - 1, per_chunk, per_chunk + 1, 8 * per_chunk + 1}) {
    for (const Form form : {Form::contiguous, Form::pinned}) {
      Workload workload(
          rig, {items, 64, 64, form, form, false, 0, 0, 0, false, {.max_items = per_chunk}});
      const Report report = workload.run();
      EXPECT_TRUE(workload.is_right());
      EXPECT_EQ(report.chunks, (items + per_chunk - 1) / per_chunk);
      EXPECT_EQ(report.output_bytes, items * 64 * sizeof(Word));
    }
  }
}

TEST_P(Modes, TheReportGivesEachBindingsMode) {
  struct Case {
    Transfer transfer;
    Form form;
    Mode mode;
  };
  for (const auto [transfer, form, mode] :
       {Case{Transfer::automatic, Form::contiguous, Mode::staged},
        Case{Transfer::automatic, Form::pinned, Mode::pinned},
        Case{Transfer::automatic, Form::device, Mode::in_place},
        Case{Transfer::automatic, Form::device_strided, Mode::device_copy},
        Case{Transfer::automatic, Form::pinned_strided, Mode::staged},
        Case{Transfer::staged, Form::device, Mode::in_place},
        Case{Transfer::staged, Form::pinned, Mode::staged},
        Case{Transfer::registered, Form::contiguous, Mode::registered},
        Case{Transfer::registered, Form::pinned, Mode::pinned},
        Case{Transfer::registered, Form::strided, Mode::staged},
        Case{Transfer::zero_copy, Form::contiguous, Mode::zero_copy},
        Case{Transfer::zero_copy, Form::separate, Mode::staged},
        Case{Transfer::zero_copy, Form::function, Mode::staged}}) {
    Rig rig(GetParam(), {.transfer = transfer});
    Workload workload(rig, {.in = form, .out = form, .table_length = 5, .resident = true});
    const Report report = workload.run();
    EXPECT_EQ(report.modes, (std::vector{mode, mode, Mode::resident}));
    const bool registers = mode == Mode::registered || mode == Mode::zero_copy;
    EXPECT_EQ(report.registered_bytes.value_or(0), registers ? 100 * (37 + 53) * sizeof(Word) : 0);
  }
}

TEST_P(Modes, AHaloIsStagedUnderZeroCopy) {
  Rig rig(GetParam(), {.transfer = Transfer::zero_copy});
  Workload workload(rig, {.halo_after = 1});
  EXPECT_EQ(workload.run().modes[0], Mode::staged);
  EXPECT_TRUE(workload.is_right());
}

TEST_P(Modes, InputThatIsPinnedOnlyInPartIsStagedAndItsRegistrationsStay) {
  HostArray<char> in(64 * KiB);
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = static_cast<char>(pattern(0, i));
  for (const Transfer transfer : all_transfers) {
    for (const bool both_ends : {false, true}) {
      Rig rig(GetParam(), {.chunk_size = 10'000, .transfer = transfer});
      const auto head = rig.pin(in.data(), both_ends ? 4 * KiB : 32 * KiB);
      const auto tail = both_ends ? rig.pin(in.end() - 4 * KiB, 4 * KiB) : nullptr;
      std::vector<char> out(in.size());
      EXPECT_EQ(rig->run(copy_stage(GetParam()), input(in), output(out)).modes[0], Mode::staged);
      EXPECT_TRUE(std::ranges::equal(in, out));
      const Report of_head = rig->run(copy_stage(GetParam()), input(in.data(), 1, 4 * KiB),
                                      output(out.data(), 1, 4 * KiB));
      EXPECT_NE(of_head.modes[0], Mode::registered);
      EXPECT_EQ(of_head.modes[0] == Mode::staged, transfer == Transfer::staged);
    }
  }
}

TEST_P(Modes, JobsOnAdjoiningHalvesOfOnePageAndOnOneInputRunAtOnce) {
  for (const Transfer transfer : {Transfer::registered, Transfer::zero_copy}) {
    Rig rig(GetParam(), {.chunk_size = 64, .transfer = transfer});
    std::vector<char> in(2 * KiB);
    std::iota(in.begin(), in.end(), 1);
    HostArray<char> page(4 * KiB);
    const std::span<char> halves(page);
    Job first = rig->submit(copy_stage(GetParam()), input(in), output(halves.first(2 * KiB)));
    Job second = rig->submit(copy_stage(GetParam()), input(in), output(halves.last(2 * KiB)));
    first.wait();
    second.wait();
    EXPECT_TRUE(std::ranges::equal(halves.first(2 * KiB), in));
    EXPECT_TRUE(std::ranges::equal(halves.last(2 * KiB), in));
  }
}

TEST_P(Modes, AReadOnlyMappingOfAFileIsAnInputInEveryMode) {
  const Folder folder;
  std::string text(100'000, ' ');
  std::iota(text.begin(), text.end(), 'a');
  const detail::File file(folder.write("in", text));
  void* mapping = mmap(nullptr, text.size(), PROT_READ, MAP_SHARED, file.descriptor(), 0);
  for (const Transfer transfer : all_transfers) {
    std::string out(text.size(), ' ');
    Rig(GetParam(), {.transfer = transfer})
        ->run(copy_stage(GetParam()), input(static_cast<const char*>(mapping), text.size(), 1),
              output(out));
    EXPECT_EQ(out, text);
  }
  munmap(mapping, text.size());
}

TEST_P(Stages, AJobMayHaveOnlyInputs) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  std::vector<long> values(10'000);
  std::iota(values.begin(), values.end(), 1);
  std::atomic<long> sum = 0;
  const Report report = rig->run(plain_stage<Items<const long>>([&](auto& /*chunk*/, auto in) {
                                   sum += std::reduce(in.data(), in.data() + in.element_count());
                                 }),
                                 input(values));
  EXPECT_EQ(sum, 10'000L * 10'001 / 2);
  EXPECT_FALSE(report.download || report.drain);
}

TEST_P(Stages, AJobMayHaveOnlyOutputs) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  std::vector<std::size_t> values(10'000, 7);
  rig->run(plain_stage<Items<std::size_t>>([](auto& chunk, auto out) {
             std::iota(out.data(), out.data() + out.count(), chunk.first);
           }),
           output(values));
  EXPECT_TRUE(std::ranges::equal(values, std::views::iota(0UL, values.size())));
}

TEST_P(Stages, ElementsOfAnOddSizeCrossSlotsWhole) {
  using Pixel = std::array<char, 3>;
  Rig rig(GetParam(), {.pinned_budget = 8 * KiB});
  std::vector<Pixel> pixels(50'000);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = {char(i), char(i / 3), char(i / 255)};
  std::vector<Pixel> expected = pixels;
  for (Pixel& pixel : expected) std::swap(pixel[0], pixel[2]);
  rig->run(plain_stage<Items<Pixel>>([](auto& /*chunk*/, auto rows) {
             for (Pixel& p : Span(rows.data(), rows.element_count())) std::swap(p[0], p[2]);
           }),
           inout(pixels, 5000));
  EXPECT_EQ(pixels, expected);
}

TEST_P(Bindings, ScratchIsAlignedAndDistinct) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  Workload workload(rig, {.options = {.scratch_bytes_per_item = 10}});
  workload.on_chunk = [](const detail::Chunk& chunk) {
    std::set<std::uintptr_t> starts;
    for (const std::size_t bytes : {1UL, 257UL, 100'000UL, 3UL}) {
      const auto start = reinterpret_cast<std::uintptr_t>(chunk.scratch<char>(bytes));
      EXPECT_EQ(start % 256, 0U);
      EXPECT_EQ(starts.lower_bound(start), starts.lower_bound(start + bytes));
      starts.insert({start, start + bytes - 1});
    }
  };
  workload.run();
  EXPECT_TRUE(workload.is_right());
}

TEST_P(Bindings, StateIsMadeOnceForEachLaneAndItsCacheIsBounded) {
  Rig rig(GetParam(), {.streams = 2, .chunk_size = 1, .host_threads = 2});
  std::atomic<std::size_t> made = 0;
  auto token = std::make_shared<int>();
  for (int job = 0; job < 3; ++job) {
    Workload workload(rig, {});
    workload.on_chunk = [&](const detail::Chunk& chunk) {
      const auto make = [&] { return ++made, chunk.lane; };
      EXPECT_EQ(chunk.state<std::size_t>("lane", make), chunk.lane);
      chunk.state<std::shared_ptr<int>>(chunk.first + 100UL * job, [&] { return token; });
    };
    workload.run();
  }
  EXPECT_LE(made, 2U);
  EXPECT_LE(token.use_count(), 2 * 65 + 1);
}

TEST(Elementwise, ReturnsOrWritesThroughReferencesAndSeesConstantsWhole) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 8});
  const std::vector<int> a{1, 2, 3};
  const std::vector<int> table{10, 20, 30, 40};
  std::vector<double> b(3);
  pipeline.run(
      elementwise([](int x, Span<const int> t) { return t[static_cast<std::size_t>(x)] + 0.5; }),
      input(a), constant(table), output(b));
  EXPECT_EQ(b, (std::vector{20.5, 30.5, 40.5}));
  pipeline.run(elementwise([](double& y, int x) { y -= x; }), inout(b), input(a));
  pipeline.run(elementwise([](double y) { return 2 * y; }), inout(b));
  EXPECT_EQ(b, (std::vector{39.0, 57.0, 75.0}));
}

TEST(Elementwise, MayOnlyReadAnInoutIfItWritesAnotherBinding) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 8});
  std::vector<int> a{1, 2, 3};
  std::vector<int> b(3);
  std::vector<int> kept;
  int sum = 0;
  pipeline.run(elementwise([](int& y, int x) { y = 2 * x; }), output(b), inout(a));
  pipeline.run(elementwise([](int x, Span<int> total) { total[0] += x; }), inout(b),
               accumulate(sum));
  pipeline.run(elementwise([](int x, Appender<int> out) { out.push_back(x); }), inout(b),
               append(kept));
  EXPECT_EQ(sum, 12);
  EXPECT_EQ(kept, (std::vector{2, 4, 6}));
}

TEST(HostBackEnd, UsesPackedMemoryWhereItLies) {
  Pipeline pipeline({.backend = Backend::host, .chunk_size = 64});
  HostArray<float> values(1000);
  const Report report =
      pipeline.run([&](const HostChunk& chunk,
                       Items<float> out) { EXPECT_EQ(out.data(), &values[10 * chunk.first]); },
                   output(values, 10));
  EXPECT_EQ(report.modes, std::vector{Mode::in_place});
}

TEST(Memory, PinnedArraysAndRegistrationsWorkWithOrWithoutAGpu) {
  PinnedArray<int> first(1000);
  std::iota(first.begin(), first.end(), 0);
  const PinnedArray<int> second = std::move(first);
  std::vector<int> out(1000);
  const Registration registration(out);
  Pipeline().run(elementwise([](int x) { return x + 1; }), input(second), output(out));
  EXPECT_EQ(out[999], 1000);
  EXPECT_TRUE(HostArray<int>(0).empty());
}

}  // namespace
}  // namespace planeflow::test
