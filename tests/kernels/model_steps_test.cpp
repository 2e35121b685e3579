// The steps and framings that the presets of models need, each against its definition.

#include <numeric>

#include <planeflow/cwt.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

class ModelSteps : public MachineTest {
 protected:
  using Floats = std::vector<float>;

  /// Whole and in tiles, for each of some signals that are one job.
  template <class Expected>
  void expect_planes(const Chain& chain, const std::vector<std::size_t>& lengths,
                     const Expected& expected_of, float tolerance = 1e-5F) const {
    std::vector<Floats> signals;
    Floats expected;
    for (const std::size_t length : lengths) {
      const Floats own = expected_of(signals.emplace_back(signal_of(length, signals.size())));
      ASSERT_EQ(own.size(), chain.count(length) * chain.shape(length).size());
      expected.insert(expected.end(), own.begin(), own.end());
    }
    for (const Config& config : {Config{}, Config{.chunk_size = 8 * KiB}}) {
      Rig rig(GetParam(), config);
      Floats planes(expected.size(), NAN);
      generate(*rig, chain, input(signals), planes);
      EXPECT_LE(error_of(planes, expected), tolerance) << chain.recipe();
    }
  }

  Floats on_host(const Chain& chain, const Floats& signal) {
    return plane_of(*host_, chain, signal);
  }

  /// Each row is cut or filled up with zeros.
  static Floats with_columns(const Floats& plane, std::size_t rows, std::size_t columns) {
    Floats wider(rows * columns);
    const std::size_t own = plane.size() / rows;
    for (std::size_t row = 0; row < rows; ++row)
      std::copy_n(&plane[row * own], std::min(own, columns), &wider[row * columns]);
    return wider;
  }

  static Floats normalized(Floats values, std::size_t runs, double ddof = 0, double epsilon = 0) {
    const std::size_t count = values.size() / runs;
    for (std::size_t first = 0; first < values.size(); first += count) {
      const auto run = std::span(values).subspan(first, count);
      const double mean = std::accumulate(run.begin(), run.end(), 0.0) / double(count);
      double squares = 0;
      for (const double value : run) squares += (value - mean) * (value - mean);
      const double deviation = std::sqrt(squares / (double(count) - ddof));
      for (float& value : run) value = float((value - mean) / (deviation + epsilon));
    }
    return values;
  }

  static constexpr std::size_t rows = 33;
  const Spectrogram frames_{.n_fft = 64, .hop = 16, .power = 1};
  Rig host_{Machine::host};
};
INSTANTIATE_TEST_SUITE_P(, ModelSteps, testing::Values(Machine::host, Machine::gpu),
                         testing::PrintToStringParamName());

TEST_P(ModelSteps, LogAddsAndThenRaisesToItsFloor) {
  const Cwt wavelets{.frequencies = geometric(0.01, 0.3, 5)};
  for (const Chain& transform : {Chain(frames_), Chain(wavelets)}) {
    for (const Log& log : {Log{.add = 0.01}, Log{.floor = 0.02}, Log{0.01, 0.03}}) {
      const auto expected = [&](const Chain& after) {
        return [&, after](const Floats& signal) {
          Floats plane = on_host(transform, signal);
          for (float& value : plane)
            value = float(std::log(std::max(value + log.add, log.floor.value_or(0))));
          return after.links().empty() ? plane : on_host(transform | log | after, signal);
        };
      };
      for (const Chain& after : {Chain(), Rescale{2, 1} | Range{-5, 0}, Chain(Resize{5, 20})})
        expect_planes(transform | log | after, {9000, 6000}, expected(after), 1e-4F);
    }
  }
}

TEST_P(ModelSteps, LogOfSilenceIsFiniteAndOfAnUnderflowIsRefused) {
  Rig rig(GetParam());
  const Chain chain = Spectrogram{.n_fft = 64} | Log{};
  for (const float value : plane_of(*rig, chain, Floats(100))) EXPECT_NEAR(value, -87.3365, 1e-4);
  EXPECT_TRUE(refuses(Kind::invalid_data, {"underflows"},
                      [&] { plane_of(*rig, chain, Floats(100, 1e-25F)); }));
}

TEST_P(ModelSteps, AGainAfterLogIsThatBeforeIt) {
  for (const std::size_t power : {1U, 2U}) {
    const Spectrogram frames{.n_fft = 64, .power = power};
    expect_planes(
        frames | Log{.floor = 1e-3} | Gain{20}, {3000},
        [&](const Floats& signal) {
          return on_host(frames | Gain{20} | Log{.floor = power == 1 ? 1e-2 : 1e-1}, signal);
        },
        1e-4F);
  }
}

TEST_P(ModelSteps, NormalizeGivesStandardScoresOfThePlaneOrOfEachRow) {
  for (const auto over : {Normalize::Over::plane, Normalize::Over::rows}) {
    const std::size_t runs = over == Normalize::Over::rows ? rows : 1;
    for (const std::vector<std::size_t>& lengths :
         {std::vector<std::size_t>{2000, 2000}, {100, 170, 200'000}}) {
      expect_planes(
          frames_ | Normalize{over, 1, 0.01}, lengths,
          [&](const Floats& signal) { return normalized(on_host(frames_, signal), runs, 1, 0.01); },
          1e-4F);
    }
    expect_planes(
        frames_ | Normalize{over} | FixColumns{50}, {9000},
        [&](const Floats& signal) {
          return with_columns(normalized(on_host(frames_, signal), runs), rows, 50);
        },
        1e-4F);
    Rig rig(GetParam());
    EXPECT_EQ(plane_of(*rig, frames_ | Log{} | Normalize{over}, Floats(160)), Floats(rows * 11));
  }
}

TEST_P(ModelSteps, NormalizeDoesNotCountPaddingWhereverItComesFrom) {
  for (const auto over : {Normalize::Over::plane, Normalize::Over::rows}) {
    const Normalize step{over};
    const auto padded = [&](const Floats& signal) {
      const std::size_t runs = over == Normalize::Over::rows ? rows : 1;
      return with_columns(normalized(on_host(frames_, signal), runs), rows, 201);
    };
    const std::vector<std::size_t> lengths{1000, 3200, 2111, 1000};
    expect_planes(FixLength{3200} | frames_ | step, lengths, padded, 1e-4F);
    expect_planes(frames_ | FixColumns{201} | step, lengths, padded, 1e-4F);
    expect_planes(FixLength{3200} | Fir{{1}} | frames_ | step, lengths, padded, 1e-4F);
    const Window window{.length = 3200, .pad_last = true};
    expect_planes(
        window | frames_ | step, {4000, 6000},
        [&](const Floats& signal) {
          Floats both = padded({signal.begin(), signal.begin() + 3200});
          std::ranges::copy(padded({signal.begin() + 3200, signal.end()}),
                            std::back_inserter(both));
          return both;
        },
        1e-4F);
  }
}

TEST(Normalize, ALongSignalIsReadOnceForItsMelsAndItsWaveletsAreCutIntoRows) {
  Rig rig(Machine::host, {.chunk_size = 64 * KiB});
  const Normalize step{Normalize::Over::rows};
  constexpr std::size_t length = 200'000;
  for (const auto& [chain, is_cut] :
       {std::pair{Spectrogram{.n_fft = 512, .hop = 160, .mels = 80, .sample_rate = 16'000} | step,
                  false},
        {Cwt{.frequencies = geometric(0.01, 0.3, 12)} | step, true}}) {
    WatchedSignal<float> signal(signal_of(length));
    std::vector<float> plane(chain.shape(length).size());
    generate(*rig, chain, input(signal), plane);
    EXPECT_EQ(signal.total_read > length, is_cut);
    EXPECT_EQ(signal.total_read % length, 0U);
  }
}

TEST_P(ModelSteps, FixColumnsCutsOrPadsWithZeros) {
  const auto expected = [&](const Floats& signal) {
    return with_columns(on_host(frames_, signal), rows, 700);
  };
  expect_planes(frames_ | FixColumns{700}, {500, 11'190, 20'000}, expected);
  expect_planes(FixLength{20'000} | frames_ | FixColumns{700}, {500, 20'000}, expected);
  EXPECT_TRUE(refuses(Kind::invalid_data, {"701 columns", "`FixColumns=700`"},
                      [&] { static_cast<void>((frames_ | FixColumns{700, true}).shape(11'200)); }));
}

TEST_P(ModelSteps, PreemphasisRunsThroughTheWholeSignal) {
  const auto expected = [](const Floats& signal) {
    Floats result = signal;
    for (std::size_t i = 1; i < signal.size(); ++i) result[i] -= 0.9F * signal[i - 1];
    return result;
  };
  expect_planes(Preemphasis{0.9}, {1, 2, 30'000}, expected, 1e-6F);
  expect_planes(Preemphasis{0.9} | Window{1000}, {9000, 9000}, expected, 1e-6F);
}

TEST_P(ModelSteps, AShortSignalIsRepeatedAsOftenAsItFitsWhole) {
  constexpr std::size_t length = 12'000;
  const FixLength repeat{.length = length, .warn_if_cut = true, .repeat = true};
  expect_planes(
      repeat, {1, 7, 3000, 5000, 11'999, 12'000, 12'001},
      [](const Floats& signal) {
        Floats result = signal;
        while (result.size() + signal.size() <= length)
          std::ranges::copy(signal, std::back_inserter(result));
        result.resize(length);
        return result;
      },
      0);
  EXPECT_EQ(Chain(repeat).warnings(length).size(), 0U);
  EXPECT_EQ(Chain(repeat).warnings(length + 1).size(), 1U);
}

// The sizes take each way that a GPU has for frames.
TEST_P(ModelSteps, PowerAddLiesUnderTheRootOfEachBin) {
  for (const std::size_t size : {64U, 1024U, 2U * 131U, 2U * 521U, 65'536U}) {
    const Spectrogram powers{.n_fft = size, .hop = size / 2};
    Spectrogram raised = powers;
    raised.power = 1;
    raised.power_add = 0.5;
    expect_planes(raised, {3 * size}, [&](const Floats& signal) {
      Floats plane = on_host(powers, signal);
      for (float& value : plane) value = std::sqrt(value + 0.5F);
      return plane;
    });
  }
}

TEST_P(ModelSteps, HifiganFramesAreUncenteredOnesOfTheReflectedSignal) {
  for (const std::size_t hop : {16U, 17U, 64U}) {
    const Spectrogram plain{.n_fft = 64, .hop = hop, .framing = Spectrogram::Framing::uncentered};
    Spectrogram padded = plain;
    padded.framing = Spectrogram::Framing::hifigan;
    padded.edge = Edge::reflect;
    const auto margin = std::ptrdiff_t(64 - hop) / 2;
    expect_planes(padded, {64, 1007, 1008, 9000}, [&](const Floats& signal) {
      Floats wider(signal.rend() - 1 - margin, signal.rend() - 1);
      wider.insert(wider.end(), signal.begin(), signal.end());
      wider.insert(wider.end(), signal.rbegin() + 1, signal.rbegin() + 1 + margin);
      return on_host(plain, wider);
    });
    EXPECT_EQ(Chain(padded).axes(1000).columns.first, double(32 - margin));
  }
}

TEST_P(ModelSteps, EachPresetGivesWhatTheHostGivesOfEachSignalAlone) {
  for (const char* name : {"ast", "clap", "parakeet", "hifigan"}) {
    const Chain chain = Spectrogram::preset(
        name, {{"resample", false}, {"sample_rate", 48'000.0}, {"fmax", 8000.0}});
    Floats expected;
    std::vector<Floats> signals;
    for (const std::size_t length : {20'000U, 31'111U}) {
      Floats& signal = signals.emplace_back(length);
      for (std::size_t i = 0; i < length; ++i)
        signal[i] = float(pattern(length, i)) / 0x1p32F - 0.5F;
      std::ranges::copy(on_host(chain, signal), std::back_inserter(expected));
    }
    Rig rig(GetParam());
    Floats planes(expected.size(), NAN);
    generate(*rig, chain, input(signals), planes);
    EXPECT_LE(error_of(planes, expected), 2e-3) << name;
  }
}

}  // namespace
}  // namespace planeflow::test
