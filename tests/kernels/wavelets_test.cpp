// What cwt and the scalogram promise beyond the values in reference_test.cpp.

#include <numbers>

#include <planeflow/cwt.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Wavelets, Machine::host, Machine::gpu);

std::vector<float> cosine_of(std::size_t length, double period, double amplitude = 1) {
  std::vector<float> tone(length);
  for (std::size_t i = 0; i < length; ++i) {
    tone[i] = float(amplitude * std::cos(2 * std::numbers::pi * double(i) / period));
  }
  return tone;
}

TEST_P(Wavelets, ACosineGivesItsAmplitudeAndPhaseInItsOwnRow) {
  Rig rig(GetParam());
  // Reflected at a crest, it goes on without a seam.
  const std::vector<float> tone = cosine_of(2001, 40);
  for (const Cwt::Wavelet wavelet : {Cwt::Wavelet::morse, Cwt::Wavelet::morlet}) {
    const Cwt cwt{.frequencies = {{200}},
                  .sample_rate = 8000,
                  .wavelet = wavelet,
                  .coefficients = Coefficients::complex};
    const std::vector<float> plane = plane_of(*rig, cwt, tone);
    for (std::size_t i = 0; i < tone.size(); ++i) {
      ASSERT_NEAR(plane[2 * i], tone[i], 1e-5) << i;
      ASSERT_NEAR(plane[2 * i + 1], std::sin(2 * std::numbers::pi * double(i) / 40), 1e-5) << i;
    }
  }
}

TEST_P(Wavelets, APlaneIsTheSameHoweverItIsTiled) {
  Rig alone(Machine::host, {.chunk_size = GiB, .host_threads = 1});
  const std::vector<double> rows{0.4, 0.008, 0.03};
  const std::vector<Chain> chains{
      Cwt{rows},
      Cwt{.frequencies = rows, .edge = Edge::zeros, .coefficients = Coefficients::complex},
      Cwt{.frequencies = rows, .edge = Edge::nearest, .coefficients = Coefficients::real},
      Cwt{.frequencies = {{0.1, 0.2}}, .coefficients = Coefficients::complex} | Resize{3, 5000},
      Cwt{.frequencies = rows, .coefficients = Coefficients::power} | Decibels{.range = 10},
      Scalogram{.scales = {2, 200, 20}, .precision = 12, .coefficients = Coefficients::complex}};
  const std::vector<float> signal = signal_of(40001);
  for (const std::size_t chunk_size : {4 * KiB, 64 * KiB}) {
    Rig cut(GetParam(), {.chunk_size = chunk_size, .device_budget = 16 * MiB});
    for (const Chain& chain : chains) {
      Report report;
      const std::vector<float> tiled = plane_of(*cut, chain, signal, &report);
      EXPECT_LE(error_of(tiled, plane_of(*alone, chain, signal)), 1e-5) << chain.recipe();
      if (chunk_size == 4 * KiB) {
        EXPECT_GT(report.chunks, 1U) << chain.recipe();
      }
    }
  }
}

TEST_P(Wavelets, SignalsOfManyLengthsEachGetTheirOwnDefaultRows) {
  Rig alone(Machine::host, {.chunk_size = GiB});
  const Chain chain = Cwt{};
  std::vector<std::vector<float>> signals;
  std::vector<float> expected;
  for (const std::size_t length : {40U, 700U, 1U, 513U, 1024U, 90U}) {
    const auto plane = plane_of(*alone, chain, signals.emplace_back(signal_of(length, length)));
    expected.insert(expected.end(), plane.begin(), plane.end());
  }
  for (const std::size_t chunk_size : {8 * KiB, 8 * MiB}) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    std::vector<float> got(expected.size(), NAN);
    generate(*rig, chain, input(signals), got);
    EXPECT_LE(error_of(got, expected), 1e-5);
  }
}

TEST_P(Wavelets, ALongRecordingIsReadInParts) {
  Rig rig(GetParam(), {.chunk_size = 64 * KiB});
  WatchedSignal<float> recording(signal_of(200000));
  std::vector<float> plane(2 * std::size_t{200000});
  generate(*rig, Cwt{{{0.05, 0.3}}}, input(recording), plane);
  EXPECT_LT(recording.longest_read, 20000U);
  EXPECT_LT(recording.total_read, 250000U);
}

TEST_P(Wavelets, ThePowerOfATinySignalIsRoundedOnceAndThatOfAHugeOneIsRefused) {
  Rig rig(GetParam());
  const Cwt power{.frequencies = {{0.025}}, .coefficients = Coefficients::power};
  for (const float value : plane_of(*rig, power, cosine_of(401, 40, 2e-19))) {
    ASSERT_NEAR(value * 1e38, 4, 4e-5);
  }
  for (const Chain& chain :
       {Chain(power), Chain(Scalogram{.scales = {40}, .coefficients = Coefficients::power})}) {
    EXPECT_TRUE(refuses(Kind::invalid_data, {"overflow"},
                        [&] { plane_of(*rig, chain, cosine_of(401, 40, 1e19)); }));
  }
}

TEST_P(Wavelets, ThePrecisionThatTheWarningNamesRemovesTheFalseBands) {
  Rig rig(GetParam());
  const std::vector<float> tone = cosine_of(16384, 16);
  // Of the rows far from the tone's own, in the middle, as a share of the tone's.
  const auto false_height = [&](Scalogram scalogram) {
    scalogram.scales.insert(scalogram.scales.begin(), 16);
    const std::vector<float> plane = plane_of(*rig, scalogram, tone);
    float highest = 0;
    for (std::size_t row = 1; row < scalogram.scales.size(); ++row) {
      highest = std::max(highest, plane[row * tone.size() + 8192]);
    }
    return highest / plane[8192];
  };
  Scalogram scalogram{{128, 240, 256, 272, 512, 1024, 2048}};
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"`precision=20`", "`precision=12`"},
                      [&] { static_cast<void>(Chain(scalogram).shape(100)); }));
  scalogram.precision = 12;
  const std::vector<std::string> warnings = Chain(scalogram).warnings(tone.size());
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_NE(warnings[0].find("`precision=20` removes"), std::string::npos) << warnings[0];
  EXPECT_GT(false_height(scalogram), 0.05);

  scalogram.precision = 20;
  EXPECT_TRUE(Chain(scalogram).warnings(tone.size()).empty());
  EXPECT_LT(false_height(scalogram), 0.002);

  const Scalogram small{geometric(48, 80, 30)};
  EXPECT_TRUE(Chain(small).warnings(tone.size()).empty());
  EXPECT_LT(false_height(small), 0.05);
}

TEST(Scalogram, NamesNoPrecisionWhereNoneHelps) {
  EXPECT_NE(
      Chain(Scalogram{.scales = {1e6}, .precision = 12}).warnings(100).at(0).find("no `precision`"),
      std::string::npos);
}

TEST(Scalogram, TakesEveryWholeNumberBetweenTwoAndSaysThatACountIsGeometric) {
  const Parameter scales = Scalogram::declaration().parameter("scales");
  EXPECT_EQ(scales.parse("2..5"), Value(std::vector<double>{2, 3, 4, 5}));
  EXPECT_NE(scales.description().find("MIN:MAX:COUNT in geometric"), std::string::npos);
}

TEST(Cwt, TheDefaultRowsRiseByTenAnOctaveUpToWhereTheWaveletIsHalfAtHalfTheRate) {
  const Chain chain = Cwt{.sample_rate = 8000};
  const Axes axes = chain.axes(4000);
  const std::vector<double>& hz = axes.rows.positions;
  ASSERT_EQ(hz.size(), chain.shape(4000).rows);
  EXPECT_EQ(axes.rows.unit, "Hz");
  EXPECT_DOUBLE_EQ(axes.columns.at(2000), 0.25);
  EXPECT_TRUE(chain.rows_rise());
  EXPECT_NEAR(hz[10] / hz[0], 2, 1e-12);
  const double u = 4000 / hz.back();
  EXPECT_NEAR(2 * std::pow(u, 20) * std::exp(20.0 / 3 * (1 - u * u * u)), 1, 1e-6);
  EXPECT_EQ(chain.shape(8000).rows, hz.size() + 10);
  EXPECT_EQ(chain.shape(GiB).rows, chain.shape(MiB).rows);
}

TEST(Cwt, GivenRowsKeepTheirOrderAndAPictureHasTheHighestOnTop) {
  const Chain falling = Cwt{{{0.4, 0.1}}};
  EXPECT_EQ(falling.axes(10).rows.positions, (std::vector{0.4, 0.1}));
  EXPECT_EQ(falling.axes(10).rows.unit, "cycles per sample");
  EXPECT_FALSE(falling.rows_rise());
  EXPECT_TRUE(Chain(Cwt{{{0.1, 0.4}}}).rows_rise());
  EXPECT_TRUE(Chain(Scalogram{{8, 2}}).rows_rise());
}

TEST(Cwt, WaitsForARateAndSurvivesARecipe) {
  const Chain chain = Cwt{.frequencies = geometric(20, 6000, 7), .edge = Edge::zeros};
  EXPECT_TRUE(chain.needs_sample_rate());
  for (const Chain& each : {chain.with_sample_rate(12000), Chain(Cwt{})}) {
    EXPECT_FALSE(each.needs_sample_rate());
    EXPECT_EQ(Chain::from_recipe(each.recipe()), each);
  }
}

TEST(Cwt, RefusesWhatItCannotComputeAndNamesTheParameter) {
  const std::vector<std::pair<Cwt, std::vector<std::string>>> cases{
      {{{{10, 4001}}, 8000}, {"frequencies", "4001", "half"}},
      {{{{10, 0}}, 8000}, {"frequencies", "positive"}},
      {{{{NAN}}, 8000}, {"frequencies", "nan"}},
      {{{{1e-9}}, 8000}, {"frequencies", "`Resample`"}},
      {{std::vector<double>{}}, {"frequencies", "empty"}},
      {{.gamma = 0}, {"gamma"}},
      {{.beta = 1}, {"beta"}},
      {{.cycles = 0}, {"cycles"}},
      {{.edge = Edge::wrap}, {"edge", "reflect"}}};
  for (const auto& each : cases) {
    EXPECT_TRUE(refuses(Kind::invalid_argument, each.second, [&] { Chain{each.first}; }));
  }
}

}  // namespace
}  // namespace planeflow::test
