// From recordings to the signals that a transform sees.

#include <numeric>

#include <planeflow/preparation.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

using Signals = std::vector<std::vector<float>>;

/// Recording r has the samples 100 r + 1, 100 r + 2, and so on.
Signals counting(const std::vector<std::size_t>& lengths) {
  Signals recordings;
  for (const std::size_t length : lengths) {
    auto& recording = recordings.emplace_back(length);
    std::iota(recording.begin(), recording.end(), float(100 * recordings.size() - 99));
  }
  return recordings;
}

/// Read one by one, and all at once.
Signals prepared(const Preparation& preparation, const Signals& recordings,
                 const std::optional<std::vector<std::size_t>>& chosen = {}) {
  const auto source = preparation.source(AnyBinding(input(recordings)).source(), chosen);
  std::vector<float> packed(source->lengths().total(), NAN);
  source->read_items(0, source->lengths().count(), std::as_writable_bytes(std::span(packed)));
  Signals signals;
  for (std::size_t i = 0; i < source->lengths().count(); ++i) {
    auto& signal = signals.emplace_back(source->lengths()[i], NAN);
    source->read(i, 0, std::as_writable_bytes(std::span(signal).first(1)));
    source->read(i, 1, std::as_writable_bytes(std::span(signal).subspan(1)));
    EXPECT_TRUE(std::ranges::equal(
        signal, std::span(packed).subspan(source->lengths().start(i), signal.size())));
  }
  return signals;
}

Signals cut_by(const Chain& steps, const std::vector<std::size_t>& lengths) {
  return prepared(Preparation(steps | Recurrence{}, Lengths(lengths)), counting(lengths));
}

TEST(Preparing, WindowsStartAtEachStepAndALastPartIsDroppedOrPadded) {
  EXPECT_EQ(cut_by(Window{2}, {5}), (Signals{{1, 2}, {3, 4}}));
  EXPECT_EQ(cut_by(Window{2, {}, true}, {5}), (Signals{{1, 2}, {3, 4}, {5, 0}}));
  EXPECT_EQ(cut_by(Window{3, 2, true}, {5, 1, 4}),
            (Signals{{1, 2, 3}, {3, 4, 5}, {101, 0, 0}, {201, 202, 203}, {203, 204, 0}}));
  EXPECT_EQ(cut_by(Window{2, 4, true}, {8}), (Signals{{1, 2}, {5, 6}}));
  EXPECT_EQ(cut_by(Window{4} | Window{2}, {9}), (Signals{{1, 2}, {3, 4}, {5, 6}, {7, 8}}));
  EXPECT_EQ(cut_by(Chain(Window{Duration::seconds(0.5)}).with_sample_rate(6), {7}),
            (Signals{{1, 2, 3}, {4, 5, 6}}));
}

TEST(Preparing, ALengthCutsAndPadsAndReadsOnlyWhatItKeeps) {
  EXPECT_EQ(cut_by(FixLength{3}, {5, 2}), (Signals{{1, 2, 3}, {101, 102, 0}}));
  WatchedSignal<float> recording(signal_of(1000));
  std::vector<float> plane(9);
  generate(*Rig(Machine::host), FixLength{3} | Recurrence{}, input(recording), plane);
  EXPECT_EQ(recording.total_read, 3U);

  EXPECT_TRUE((FixLength{3} | Recurrence{}).warnings(5).empty());
  EXPECT_TRUE((FixLength{3, true} | Recurrence{}).warnings(3).empty());
  const Chain seconds = (FixLength{Duration::seconds(30), true} | Recurrence{}).with_sample_rate(2);
  EXPECT_NE(seconds.warnings(61).at(0).find("`Window=30s`"), std::string::npos);
}

TEST(Preparing, EachPlaneHasAnOriginAndEachShortRecordingAWarning) {
  const std::vector<std::size_t> lengths{2, 7, 1, 3};
  const Preparation preparation(Window{3, 2} | Recurrence{}, Lengths(lengths));
  std::vector<std::pair<std::size_t, std::size_t>> origins;
  for (std::size_t i = 0; i < preparation.lengths().count(); ++i) {
    origins.emplace_back(preparation.origin(i).recording, preparation.origin(i).start);
  }
  EXPECT_EQ(origins, (decltype(origins){{1, 0}, {1, 2}, {1, 4}, {3, 0}}));
  const std::vector<Warning> warnings = preparation.warnings();
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_EQ(warnings[0].signal, 0U);
  EXPECT_EQ(warnings[1].signal, 2U);
  EXPECT_EQ(prepared(preparation, counting(lengths), {{3, 1}}),
            (Signals{{301, 302, 303}, {103, 104, 105}}));
}

TEST(Preparing, WithoutStepsItPicksTheChosenRecordings) {
  const std::vector<std::size_t> lengths{2, 3, 2};
  const Preparation preparation(Recurrence{}, Lengths(lengths));
  EXPECT_EQ(prepared(preparation, counting(lengths), {{0, 2}}), (Signals{{1, 2}, {201, 202}}));
  EXPECT_EQ(prepared(preparation, counting(lengths), {{1, 2}}),
            (Signals{{101, 102, 103}, {201, 202}}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"plane 3 is chosen"},
                      [&] { prepared(preparation, counting(lengths), {{3}}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"lengths"},
                      [&] { prepared(preparation, counting({3, 2, 2})); }));
}

TEST(Preparing, EventsPlaceTheWindowsAndOneOutsideItsRecordingIsRefused) {
  const std::vector<std::size_t> lengths{9, 6};
  const auto at = [&](const Chain& steps, const std::vector<Preparation::Event>& events) {
    return Preparation(steps | Recurrence{}, Lengths(lengths), {10.0, 2.0}, events);
  };
  const Preparation preparation = at(Window{2}, {{1, Duration::seconds(1.5)}, {0, 7}, {0, 0}});
  EXPECT_EQ(prepared(preparation, counting(lengths)), (Signals{{104, 105}, {8, 9}, {1, 2}}));
  EXPECT_EQ(preparation.origin(0).start, 3U);
  EXPECT_EQ(prepared(at(Window{2, {}, true}, {{1, 5}}), counting(lengths)), (Signals{{106, 0}}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"signal 1", "at 5 ", "pad_last"},
                      [&] { at(Window{2}, {{1, 5}}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"signal 0", "outside"},
                      [&] { at(Window{2, {}, true}, {{0, Duration::seconds(-1)}}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"one window"}, [&] { at(FixLength{2}, {{0, 0}}); }));
}

TEST(Preparing, DifferentRatesGetAWarningOrUnderMelsARefusal) {
  const auto with_rates = [](const Chain& chain, std::optional<double> second) {
    return Preparation(chain, Lengths(2, 9000), {8000.0, second});
  };
  EXPECT_NE(with_rates(Spectrogram{}, 16000).warnings().at(0).message.find("`Resample`"),
            std::string::npos);
  EXPECT_TRUE(with_rates(Spectrogram{}, 8000).warnings().empty());
  EXPECT_EQ(with_rates(Spectrogram{.mels = 8}, 8000).chain().sample_rate(), 8000);
  EXPECT_TRUE(refuses(Kind::invalid_data, {"8000 to 16000", "`Resample`"},
                      [&] { with_rates(Spectrogram{.mels = 8}, 16000); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"signal 1", "mels needs a sample_rate"},
                      [&] { with_rates(Spectrogram{.mels = 8}, std::nullopt); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"signal 1", "8000 Hz", "16000 Hz"},
                      [&] { with_rates(Spectrogram{.sample_rate = 8000}, 16000); }));
}

TEST(Preparing, RecordingsOfDifferentRatesAreResampledToOne) {
  if (!PLANEFLOW_HAS_SOXR) GTEST_SKIP() << "this build has no libsoxr";
  std::vector<std::vector<std::int16_t>> recordings;
  for (const int rate : {8000, 22050}) {
    auto& tone = recordings.emplace_back();
    for (int i = 0; i < rate; ++i)
      tone.push_back(std::int16_t(16384 * std::sin(1000.0 * i / rate)));
  }
  const Chain chain = Resample{8000} | Window{Duration::seconds(0.25)} |
                      Spectrogram{.mels = 8, .sample_rate = 8000};
  const AnyBinding binding = input(recordings);
  const Preparation preparation(chain, binding.lengths(), {8000.0, 22050.0});
  ASSERT_EQ(preparation.lengths().count(), 8U);
  EXPECT_EQ(preparation.origin(6).start, 4000U);
  EXPECT_TRUE(preparation.warnings().empty());
  Signals planes(8, std::vector<float>(preparation.chain().shape(2000).size()));
  generate(*Rig(Machine::host), preparation.chain(), input(preparation.source(binding.source())),
           planes);
  EXPECT_LT(error_of(planes[6], planes[2]), 1e-4);
}

TEST(Preparing, ARecordingIsForgottenOnlyWhenNoLaterSignalNeedsIt) {
  struct Forgetful : Source {
    using Source::Source;
    void read(std::size_t /*item*/, std::size_t /*first*/, std::span<std::byte> /*to*/) override {}
    void forget_before(std::size_t item) noexcept override { forgotten = item; }
    std::size_t forgotten = 0;
  };
  const auto recordings = std::make_shared<Forgetful>(dtype_of<float>, Lengths(3, 4));
  const Preparation preparation(Window{2} | Recurrence{}, recordings->lengths());
  preparation.source(recordings, {{2, 5, 0}})->forget_before(1);
  EXPECT_EQ(recordings->forgotten, 0U);
  preparation.source(recordings)->forget_before(3);
  EXPECT_EQ(recordings->forgotten, 1U);
}

TEST(Preparing, AProducedSignalIsAskedForOnceHoweverManyWindowsItHas) {
  std::size_t calls = 0;
  const auto fill = [&](std::size_t /*first*/, Items<float> items) {
    calls += items.count();
    std::iota(items.data(), items.data() + items.element_count(), 0.0F);
  };
  std::vector<float> planes(3UL * 99 * 4);
  generate(*Rig(Machine::host, {.chunk_size = 100}), Window{2, 1} | Recurrence{},
           produce<float>(3, 100, fill).in_order(), planes);
  EXPECT_EQ(calls, 3U);
  EXPECT_EQ(std::reduce(planes.begin(), planes.end()), 3 * 99 * 2);
}

}  // namespace
}  // namespace planeflow::test
