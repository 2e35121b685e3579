// accumulate, append, carry and produce_until.

#include <atomic>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "support/mix.hpp"
#include "support/serial.cuh"

namespace planeflow::test {
namespace {

using Words = std::vector<Word>;

PLANEFLOW_TEST_EVERYWHERE(Results);

Words some_words(std::size_t count) {
  Words words(count);
  for (std::size_t i = 0; i < count; ++i) words[i] = pattern(7, i);
  return words;
}

/// A histogram, a minimum, the values that three divides (those that nine does, twice) and a scan.
struct Everything {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Items<const Word> in,
                                        Span<Word> bins, Span<Word> least, Appender<Word> kept,
                                        Span<Word> sum, Items<Word> sums) const {
    for (std::size_t i = 0; i < in.element_count(); ++i) {
      const Word value = in.data()[i];
      ++bins[value % bins.size()];
      if (value < least[0]) least[0] = value;
      if (value % 3 == 0) kept.push_back(value);
      if (value % 9 == 0) kept.push_back(value);
      sums.data()[i] = sum[0] = 3 * sum[0] + value;
    }
  }
};

struct Outcome {
  Words bins;
  Word least = 77;
  Words kept;
  Word sum = 5;
  Words sums;

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

Outcome expected_of(const Words& in, std::size_t bins) {
  Outcome all{.bins = Words(bins), .least = UINT32_MAX};
  for (const Word value : in) {
    ++all.bins[value % bins];
    all.least = std::min(all.least, value);
    all.kept.insert(all.kept.end(), (value % 3 == 0 ? 1U : 0U) + (value % 9 == 0 ? 1U : 0U), value);
    all.sums.push_back(all.sum = 3 * all.sum + value);
  }
  return all;
}

template <class Input>
Report run_everything(Rig& rig, const Input& in, Outcome& got, const JobOptions& options = {}) {
  const auto keep_sums = [&got](std::size_t /*first*/, Items<const Word> items) {
    got.sums.insert(got.sums.end(), items.data(), items.data() + items.element_count());
  };
  return rig->run(options, Serial<Everything>{rig.machine()}, in, accumulate(got.bins),
                  accumulate(got.least, UINT32_MAX, std::ranges::min), append(got.kept, 2),
                  carry(got.sum), consume<Word>(1, keep_sums).in_order());
}

/// Gives `in` in fills of any size.
auto trickle(const Words& in, std::size_t most) {
  return produce_until<Word>(1, [&in, most](std::size_t first, Items<Word> items) {
    const std::size_t count =
        std::min({items.count(), in.size() - first, 1 + pattern(first, 0) % most});
    std::copy_n(in.data() + first, count, items.data());
    return count;
  });
}

TEST_P(Results, AreTheSameUnderAnyConfigFromMemoryOrFromAStream) {
  std::mt19937 random(2026);
  const auto up_to = [&](std::size_t bits) {
    return random() % (std::size_t{1} << random() % (bits + 1));
  };
  for (std::uint32_t round = 0; round < 60; ++round) {
    const Config config{.streams = 1 + random() % 3,
                        .chunk_size = 200 + up_to(16),
                        .pinned_budget = 8 * KiB + up_to(20),
                        .host_threads = 1 + random() % 3,
                        .transfer = static_cast<Transfer>(random() % 4)};
    const Behaviour behaviour{.seed = round,
                              .callbacks = static_cast<Behaviour::Callbacks>(round % 2)};
    Rig rig(GetParam(), config, std::vector(1 + random() % 2, behaviour));
    const Words in = some_words(up_to(13));
    const std::size_t bins = 1 + up_to(12);
    Outcome got{.bins = Words(bins, 99)};
    const Report report = round % 3 == 0 ? run_everything(rig, trickle(in, 1 + up_to(10)), got)
                                         : run_everything(rig, input(in), got);
    const Outcome expected = expected_of(in, bins);
    EXPECT_TRUE(got == expected) << config.toml() << in.size() << " values, round " << round;
    EXPECT_EQ(report.items, in.size());
    EXPECT_EQ(report.output_bytes, (in.size() + expected.kept.size()) * sizeof(Word));
  }
}

struct Summaries {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t first, Items<const Word> in, Span<Word> own,
                                        Appender<Word> firsts, Appender<char> none) const {
    own[0] = firsts.data()[0] = in[0][0];
    *firsts.count() = first % 2 == 0 ? 1 : 0;
    *none.count() = 0;
  }
};

TEST_P(Results, OfTwoDevicesAreCombinedAndAppendedInChunkOrder) {
  Rig rig(GetParam(), {.chunk_size = 1}, {{.kernel_seconds = 1e-3}, {}});
  const Words in = some_words(100);
  Word folded = 0;
  Words firsts{42};
  std::vector<char> none;
  const auto fold = [](Word so_far, Word next) { return 31 * so_far + next; };
  rig->run(Serial<Summaries>{GetParam()}, input(in), accumulate(folded, 0, fold), append(firsts),
           append(none));
  EXPECT_EQ(folded, std::accumulate(in.begin(), in.end(), Word{0}, fold));
  Words expected{42};
  for (std::size_t i = 0; i < in.size(); i += 2) expected.push_back(in[i]);
  EXPECT_EQ(firsts, expected);
  EXPECT_TRUE(none.empty());
}

TEST_P(Results, MayLieInPageablePinnedOrDeviceMemory) {
  const Words in = some_words(20'000);
  const Outcome expected = expected_of(in, 10);
  for (const int where : {0, 1, 2}) {
    Rig rig(GetParam(), {.chunk_size = 16 * KiB});
    Words all(10 + 1 + 1 + 2 * in.size(), 5);
    const detail::Owned pin = where == 1 ? rig.pin(all.data(), all.size() * sizeof(Word)) : nullptr;
    const OnDevice<Word> on_device(rig, all);
    const std::span<Word> memory = where == 2 ? on_device.span() : std::span(all);
    std::size_t count = 0;
    rig->run(Serial<Everything>{GetParam()}, input(in), accumulate(memory.first(10)),
             accumulate(memory.subspan(10, 1), UINT32_MAX, std::ranges::min),
             append(memory.subspan(12, in.size()), count, 2), carry(memory.subspan(11, 1)),
             output(memory.last(in.size())));
    const Words values = where == 2 ? on_device.values() : all;
    const Word* data = values.data();
    EXPECT_TRUE(expected == (Outcome{{data, data + 10},
                                     data[10],
                                     {data + 12, data + 12 + count},
                                     data[11],
                                     {data + 12 + in.size(), data + values.size()}}))
        << where;
    EXPECT_EQ(values[12 + count], 5U);
  }
}

struct KeepsOneIn {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t first, Items<const Word> in,
                                        Appender<Word> kept) const {
    for (std::size_t i = 0; i < in.count(); ++i) {
      for (std::size_t copy = 0; copy < copies && (first + i) % step == 0; ++copy)
        kept.push_back(in[i][0]);
    }
  }
  std::size_t step = 1;
  std::size_t copies = 1;
};

TEST(Append, SendsOnlyWhatWasCountedOverTheLink) {
  Rig rig(Machine::simulated, {.chunk_size = 80'000});
  Words kept;
  const Words in = some_words(100'000);
  const Report report =
      rig->run(Serial<KeepsOneIn>{Machine::simulated, {1000}}, input(in), append(kept));
  EXPECT_EQ(kept.size(), 100U);
  EXPECT_EQ(rig.device().tally().downloaded_bytes, 400 + report.chunks * sizeof(std::size_t));
}

TEST_P(Results, MoreThanThereIsRoomForAreAnError) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  const Words in = some_words(1000);
  Words kept;
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"appended", "most_per_item"}, [&] {
    rig->run(Serial<KeepsOneIn>{GetParam(), {1, 2}}, input(in), append(kept));
  }));
  kept.assign(1000, 0);
  std::size_t count = 3;
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"more than the 999 elements"}, [&] {
    rig->run(Serial<KeepsOneIn>{GetParam()}, input(in),
             append(std::span(kept).first(999), count, 1));
  }));
  EXPECT_EQ(kept.back(), 0U);
  EXPECT_EQ(count, 3U);
}

TEST(Faults, WithEveryKindOfResultEachDeviceCallMayFailOnceOrForGood) {
  const Words in = some_words(700);
  for (const bool for_good : {false, true}) {
    bool failed = true;
    for (std::size_t call = 0; failed; ++call) {
      Rig rig(Machine::simulated, {.chunk_size = 4 * KiB, .pinned_budget = 16 * KiB});
      Outcome got{.bins = Words(10)};
      rig.device().fail_after(call, for_good);
      try {
        call % 2 == 0 ? run_everything(rig, input(in), got)
                      : run_everything(rig, trickle(in, 500), got);
        EXPECT_TRUE(got == expected_of(in, 10)) << call;
      } catch (const Error& error) {
        EXPECT_TRUE(error.kind() == Kind::device || error.kind() == Kind::device_lost)
            << error.what();
      }
      failed = rig.device().disarm();
    }
  }
}

struct Differences {
  PLANEFLOW_HOST_DEVICE void operator()(std::size_t /*first*/, Items<const Word> in,
                                        Items<Word> out) const {
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(in.count()); ++i) {
      out[i][0] = in[i + after][0] - in[i - 2][0];
    }
  }
  std::ptrdiff_t after = 0;
};

TEST_P(Results, AShortFillReachesItsConsumerWhileTheFunctionBlocks) {
  Rig rig(GetParam(), {.host_threads = 1});
  std::atomic<std::size_t> consumed = 0;
  const auto one_by_one = [&](std::size_t first, Items<Word> items) {
    while (consumed < first) std::this_thread::yield();
    items[0][0] = 1;
    return first < 50 ? 1 : 0;
  };
  const Report report =
      rig->run(Serial<Differences>{GetParam()}, produce_until<Word>(1, one_by_one).halo(2, 0),
               consume<Word>(1, [&](std::size_t, Items<const Word> items) {
                 consumed += items.count();
               }).in_order());
  EXPECT_EQ(report.chunks, 50U);
}

TEST_P(Results, AStreamMayHaveAHaloOnBothSidesAndChunksOfAMultiple) {
  Rig rig(GetParam(), {.chunk_size = 256});
  const Words in = some_words(5003);
  Words got(in.size());
  const auto keep = [&](std::size_t first, Items<const Word> items) {
    EXPECT_EQ(first % 4, 0U);
    std::copy_n(items.data(), items.count(), &got[first]);
  };
  rig->run({.multiple_of = 4}, Serial<Differences>{GetParam(), {3}}, trickle(in, 9).halo(2, 3),
           consume<Word>(1, keep));
  for (std::size_t i = 0; i < in.size(); ++i) {
    ASSERT_EQ(got[i], (i + 3 < in.size() ? in[i + 3] : 0) - (i >= 2 ? in[i - 2] : 0)) << i;
  }
}

TEST_P(Results, AStreamEndsWhenItIsCancelledThrowsOrMiscounts) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  const auto submit = [&](const std::function<std::size_t(std::size_t, Items<Word>)>& fill) {
    return rig->submit(Serial<Differences>{GetParam()}, produce_until<Word>(1, fill).halo(2, 0),
                       consume<Word>(1, [](std::size_t, Items<const Word>) {}));
  };
  Job endless = submit([](std::size_t, Items<Word> items) { return items.count(); });
  EXPECT_FALSE(endless.wait_for(std::chrono::milliseconds(20)));
  endless.cancel();
  EXPECT_TRUE(endless.wait_for(std::chrono::hours::max()));
  EXPECT_TRUE(refuses(Kind::cancelled, {}, [&] { endless.wait(); }));
  EXPECT_THROW(submit([](std::size_t first, Items<Word>) -> std::size_t {
                 return first < 5 ? 1 : throw std::range_error("its own");
               }).wait(),
               std::range_error);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"says that it filled -1"},
                      [&] { submit([](std::size_t, Items<Word>) { return SIZE_MAX; }).wait(); }));
}

}  // namespace
}  // namespace planeflow::test
