// The steps: against their libraries' results, which make_steps.py has saved, and on sample types.

#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>
#include <sstream>

#include <planeflow/preparation.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

using nlohmann::json;

std::vector<float> reference_signal(std::size_t length) {
  std::vector<float> signal(length);
  for (std::size_t i = 0; i < length; ++i) {
    const double noise = double(std::uint32_t(i * i * 2654435761U) >> 16U) / 65536;
    signal[i] = float(noise - 0.5 + std::sin(double(i) / 50));
  }
  return signal;
}

/// From a text such as "recurrence | resize rows=3 columns=2".
Chain chain_of_case(const json& example) {
  std::string recipe = "format_version = 1\n";
  std::istringstream words("| " + example["links"].get<std::string>());
  for (std::string word; words >> word;) {
    if (word == "|" && words >> word) word.insert(0, "[[chain]]\nlink=");
    recipe += word.insert(word.find('=') + 1, "'") + "'\n";
  }
  return Chain::from_recipe(recipe).with_sample_rate(example["rate"]);
}

json step_cases(const std::string& step) {
  const json cases = json::parse(std::ifstream("tests/kernels/steps.json")).at(step);
  EXPECT_GT(cases.size(), 5U);
  return cases;
}

void expect_result(const json& example, const std::vector<float>& got, double tolerance) {
  SCOPED_TRACE(example["links"].dump() + " of " + example["length"].dump());
  ASSERT_EQ(got.size(), example["size"]);
  std::size_t at = got.size() - 1;
  for (const double expected : example["from_end"]) {
    ASSERT_NEAR(got[at], expected, tolerance) << "element " << at;
    at -= example["step"].get<std::size_t>();
  }
}

/// Whole, and in many tiles.
void check_step(Machine machine, const std::string& step, double absolute, double of_peak) {
  Rig whole(machine);
  Rig tiled(machine, {.chunk_size = 8 * KiB});
  for (const json& example : step_cases(step)) {
    for (Pipeline* pipeline : {&*whole, &*tiled}) {
      expect_result(
          example, plane_of(*pipeline, chain_of_case(example), reference_signal(example["length"])),
          absolute + of_peak * example["peak"].get<double>());
    }
  }
}

PLANEFLOW_TEST_ON(Steps, Machine::host, Machine::gpu);

TEST_P(Steps, ResizeEqualsPillow) { check_step(GetParam(), "resize", 0, 1e-5); }
TEST_P(Steps, DecibelsEqualLibrosa) { check_step(GetParam(), "db", 0.02, 0); }
TEST_P(Steps, ColorsEqualMatplotlib) { check_step(GetParam(), "colormap", 0.501, 0); }

class Resampling : public testing::Test {
 protected:
  void SetUp() override {
    if (!PLANEFLOW_HAS_SOXR) GTEST_SKIP() << "this build has no libsoxr";
  }
};

TEST_F(Resampling, EqualsLibrosaAndIsTheSameInAnyParts) {
  for (const json& example : step_cases("resample")) {
    const std::vector<float> signal = reference_signal(example["length"]);
    const auto source = Preparation(chain_of_case(example), Lengths(1, signal.size()))
                            .source(std::make_shared<WatchedSignal<float>>(signal));
    std::vector<float> whole(source->lengths()[0]);
    source->read(0, 0, std::as_writable_bytes(std::span(whole)));
    expect_result(example, whole, 1e-5 * example["peak"].get<double>());

    std::vector<float> part(whole.size() / 2);
    source->read(0, whole.size() / 3, std::as_writable_bytes(std::span(part)));
    EXPECT_LE(error_of(part, std::span(whole).subspan(whole.size() / 3, part.size())), 2e-6F);
  }
}

TEST_F(Resampling, ReadsOnlyNearThePartThatIsWanted) {
  const auto recording = std::make_shared<WatchedSignal<float>>(std::vector<float>(4'000'000));
  const Chain chain = (Resample{16000} | Spectrogram{}).with_sample_rate(44100);
  std::vector<float> part(1000);
  Preparation(chain, recording->lengths())
      .source(recording)
      ->read(0, 1'000'000, std::as_writable_bytes(std::span(part)));
  EXPECT_LT(recording->total_read, 300'000U);
}

TEST_P(Steps, SixteenBitSamplesAreDividedBy32768AndCrossTheLinkAsTheyAre) {
  Rig rig(GetParam());
  const std::vector<std::int16_t> signal{0, -32768, 16384, 32767};
  Report report;
  const std::vector<float> plane = plane_of(*rig, Window{4} | Recurrence{}, signal, &report);
  EXPECT_EQ(std::vector(plane.begin(), plane.begin() + 4),
            (std::vector<float>{0, 1, 0.5F, 32767.0F / 32768}));
  EXPECT_EQ(report.input_bytes, 8U);
}

TEST_P(Steps, StandardizeRemovesAnOffsetBeforeRoundingWholeAndInTiles) {
  std::vector<double> signal(6000);
  std::vector<float> expected(signal.size());
  for (std::size_t i = 0; i < signal.size(); ++i) {
    // Whole periods, of which the deviation is the amplitude over the root of 2.
    const double wave = std::sin(double(i) * std::numbers::pi / 1500);
    signal[i] = 1e7 + 0.05 * wave;
    expected[i] = float(wave * std::numbers::sqrt2);
  }
  const Spectrogram magnitudes{.n_fft = 16, .hop = 4, .power = 1};
  const std::vector<float> wanted = plane_of(*Rig(Machine::host), magnitudes, expected);
  for (const std::size_t chunk_size : {GiB, 4 * KiB}) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    EXPECT_LT(error_of(plane_of(*rig, Standardize{} | magnitudes, signal), wanted), 1e-6);
    const auto flat = plane_of(*rig, Standardize{} | magnitudes, std::vector<double>(6000, 0.1));
    EXPECT_EQ(std::ranges::count(flat, 0.0F), std::ssize(flat));
  }
}

TEST_P(Steps, EachWindowIsStandardizedByItself) {
  const std::vector<float> signal{1, 3, 100, 900, 5, 5};
  EXPECT_EQ(plane_of(*Rig(GetParam()), Window{2} | Standardize{} | Recurrence{}, signal),
            (std::vector<float>{0, 2, 2, 0, 0, 2, 2, 0, 0, 0, 0, 0}));
}

TEST_P(Steps, BytesSpanTheRangeInEveryPlane) {
  const std::vector<float> signals{0, 2, 0, 3, 0, 9};
  std::vector<std::uint8_t> planes(12, 7);
  generate(*Rig(GetParam()), Recurrence{} | Range{1, 6}, input(signals, 2), planes);
  EXPECT_EQ(planes, (std::vector<std::uint8_t>{0, 51, 51, 0, 0, 102, 102, 0, 0, 255, 255, 0}));
}

TEST_P(Steps, AThresholdedPlotOfAllOnesIsWhite) {
  const auto plane =
      plane_of<std::uint8_t>(*Rig(GetParam()), Recurrence{.threshold = 1}, std::vector<float>(3));
  EXPECT_EQ(plane, std::vector<std::uint8_t>(9, 255));
}

TEST_P(Steps, ColoursAreALastAxisThatBytesAndAResizeKeep) {
  const Chain chain = Recurrence{} | Colormap{Colormap::Name::jet} | Resize{2, 4};
  EXPECT_EQ(chain.shape(2), (Shape{2, 4, 3}));
  const auto plane = plane_of<std::uint8_t>(*Rig(GetParam()), chain, std::vector<float>{0, 1});
  EXPECT_EQ(std::vector(plane.begin(), plane.begin() + 12),
            (std::vector<std::uint8_t>{0, 0, 128, 32, 0, 96, 96, 0, 32, 128, 0, 0}));
}

TEST_P(Steps, DecibelsOfASignedPlaneAreThoseOfItsMagnitude) {
  Rig rig(GetParam());
  std::vector<float> expected = plane_of(*rig, Gaf{}, signal_of(30));
  ASSERT_LT(std::ranges::min(expected), -0.5);
  for (float& value : expected) value = std::max(20 * std::log10(std::abs(value)), -20.0F);
  EXPECT_LT(error_of(plane_of(*rig, Gaf{} | Decibels{.range = 20}, signal_of(30)), expected), 1e-5);
}

TEST_P(Steps, OneLimitHoldsForTheSamplesOfEveryTransformAndType) {
  Rig rig(GetParam());
  for (const Chain& chain :
       std::vector<Chain>{Gaf{}, Recurrence{}, Scalogram{{2}}, Standardize{} | Gaf{},
                          Spectrogram{.n_fft = 4, .power = 1}}) {
    EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 0: sample 2 is -1.1e+30"},
                        [&] { plane_of(*rig, chain, std::vector<float>{0, 1e30F, -1.1e30F}); }));
    for (const auto& [sample, cause] :
         {std::pair{1.1e30, "1.1e+30"}, {1e300, "too large"}, {NAN, "NaN"}}) {
      EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 0: sample 2", cause},
                          [&] { plane_of(*rig, chain, std::vector<double>{0, 1e30, sample, 1}); }));
    }
  }
}

TEST(Axes, FollowTheRateAndTheResize) {
  const Spectrogram spectrogram{.n_fft = 400, .hop = 160};
  const Axes plain = Chain(spectrogram).axes(16000);
  EXPECT_EQ(plain.rows.unit, "cycles per sample");
  EXPECT_DOUBLE_EQ(plain.rows.at(200), 0.5);
  EXPECT_DOUBLE_EQ(plain.columns.at(3), 480);

  const Axes halved = (spectrogram | Resize{67, 50}).with_sample_rate(16000).axes(15900);
  EXPECT_EQ(halved.rows.unit + halved.columns.unit, "Hzs");
  EXPECT_DOUBLE_EQ(halved.rows.at(1), 160);
  EXPECT_DOUBLE_EQ(halved.columns.at(1), 0.025);
  EXPECT_EQ((Scalogram{{2, 4, 8, 16}} | Resize{2, 9}).axes(9).rows.positions,
            (std::vector{3.0, 12.0}));
}

}  // namespace
}  // namespace planeflow::test
