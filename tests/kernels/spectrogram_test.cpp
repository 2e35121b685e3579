// What the spectrogram and its presets promise beyond the values in reference_test.cpp.

#include <limits>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Spectrograms, Machine::host, Machine::gpu);

using Framing = Spectrogram::Framing;

TEST_P(Spectrograms, APlaneIsTheSameHoweverItIsTiled) {
  Rig alone(Machine::host, {.chunk_size = GiB, .host_threads = 1});
  Rig cut(GetParam(), {.chunk_size = 2 * KiB});
  Rig batched(GetParam());
  const std::vector<std::vector<float>> signals{signal_of(2000), signal_of(101, 1),
                                                signal_of(777, 2)};
  for (const Framing framing : {Framing::centered, Framing::uncentered, Framing::whisper,
                                Framing::kaldi, Framing::nemo, Framing::hifigan}) {
    const bool pads = framing != Framing::uncentered && framing != Framing::kaldi;
    for (const Edge edge : {Edge::zeros, Edge::nearest, Edge::reflect}) {
      const Chain chain = Spectrogram{.n_fft = 100,
                                      .hop = 25,
                                      .win_length = 71,
                                      .framing = framing,
                                      .edge = pads ? edge : Edge::zeros,
                                      .remove_dc = edge == Edge::nearest,
                                      .preemphasis = framing == Framing::kaldi ? 0.9 : 0};
      std::vector<float> expected;
      for (const auto& signal : signals) {
        const std::vector<float> plane = plane_of(*alone, chain, signal);
        expected.insert(expected.end(), plane.begin(), plane.end());
      }
      for (Rig* rig : {&cut, &batched}) {
        std::vector<float> got(expected.size(), NAN);
        generate(**rig, chain, input(signals), got);
        EXPECT_LE(error_of(got, expected), 1e-5) << chain.recipe();
      }
    }
  }
}

TEST_P(Spectrograms, OfStrainAllThatFloat32HoldsIsRight) {
  Rig rig(GetParam());
  const std::vector<float> signal = signal_of(2000);
  std::vector<float> strain = signal;
  for (float& x : strain) x = std::ldexp(x, -60);
  for (const int power : {1, 2}) {
    const Spectrogram mels{256, 64, std::size_t(power), 20, 4096};
    const std::vector<float> tiny = plane_of(*rig, mels, strain);
    const std::vector<float> plane = plane_of(*rig, mels, signal);
    for (std::size_t i = 0; i < plane.size(); ++i) {
      const double exact = std::ldexp(double{plane[i]}, -60 * power);
      ASSERT_NEAR(tiny[i], exact, 1e-6 * exact + 2e-44) << i;
    }
  }
}

TEST_P(Spectrograms, TheBandsThatAreWarnedOfAreThoseThatAreEmpty) {
  Rig rig(GetParam());
  const Chain chain = Spectrogram{.n_fft = 256, .mels = 128, .sample_rate = 22050};
  const std::vector<float> column = plane_of(*rig, chain, signal_of(200));
  const auto empty = std::ranges::count(column, 0.0F);
  EXPECT_GT(empty, 0);
  EXPECT_TRUE(chain.warnings(200).at(0).starts_with(std::to_string(empty) + " of the 128 mel"));
  EXPECT_TRUE(Chain(Spectrogram{.mels = 128, .sample_rate = 22050}).warnings(200).empty());
}

TEST_P(Spectrograms, RescalingIsLinearUpToTheEndsOfFloat32) {
  Rig rig(GetParam());
  const std::vector<float> signal{0, 2, 1e20F};
  const std::vector<float> plane = plane_of(*rig, Recurrence{} | Rescale{-0x1p90, 3}, signal);
  EXPECT_EQ(plane[0], 3);
  EXPECT_EQ(plane[1], -0x1p91F);
  EXPECT_EQ(plane[2], std::numeric_limits<float>::lowest());
}

TEST(Presets, EachSurvivesARecipe) {
  const std::vector<Declaration::Preset> presets = Spectrogram::declaration().presets;
  EXPECT_EQ(presets.size(), 8U);
  for (const Declaration::Preset& preset : presets) {
    const Chain chain = Spectrogram::preset(preset.name);
    EXPECT_EQ(chain, preset.make());
    EXPECT_EQ(Chain::from_recipe(chain.recipe()), chain) << preset.name;
  }
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"preset", "wisper", "whisper-v3"},
                      [] { Spectrogram::preset("wisper"); }));
}

TEST(Presets, WhisperRefusesALongerRecording) {
  const Chain chain = Spectrogram::preset("whisper").with_sample_rate(16000);
  EXPECT_EQ(chain.shape(1), (Shape{80, 3000}));
  EXPECT_TRUE(chain.warnings(480000).empty());
  EXPECT_TRUE(refuses(Kind::invalid_data, {"`FixLength=30s`", "pad_last"},
                      [&] { static_cast<void>(chain.shape(480001)); }));
  EXPECT_EQ((FixLength{Duration::seconds(30)} | chain).shape(480001), (Shape{80, 3000}));
}

TEST(Presets, ThoseOfOneRateResample) {
  if (!PLANEFLOW_HAS_SOXR) GTEST_SKIP() << "built without libsoxr";
  EXPECT_EQ(Spectrogram::preset("kaldi").with_sample_rate(44100).shape(44100), (Shape{80, 98}));
  const Chain whisper = Spectrogram::preset("whisper-v3").with_sample_rate(8000);
  EXPECT_EQ(whisper.shape(8000), (Shape{128, 3000}));
  EXPECT_DOUBLE_EQ(whisper.axes(8000).columns.step, 0.01);
}

TEST(Spectrogram, AColumnsTimeIsTheMiddleOfItsWindow) {
  Spectrogram spectrogram{.n_fft = 512, .hop = 100, .win_length = 400};
  for (const auto& [framing, time] :
       {std::pair{Framing::centered, 100}, {Framing::uncentered, 356}, {Framing::kaldi, 300}}) {
    spectrogram.framing = framing;
    EXPECT_EQ(Chain(spectrogram).axes(1000).columns.at(1), time);
  }
}

TEST(Spectrogram, RefusesParametersThatDoNotGoTogether) {
  const std::vector<std::pair<Spectrogram, std::vector<std::string>>> cases{
      {{.win_length = 2049}, {"win_length", "2048"}},
      {{.fmax = 100}, {"fmax", "mels"}},
      {{.mels = 4, .sample_rate = 8000, .fmax = 4001}, {"fmax", "half"}},
      {{.mels = 4, .sample_rate = 8000, .fmin = 4000}, {"fmin", "below"}},
      {{.preemphasis = 2}, {"preemphasis"}},
      {{.framing = Framing::uncentered}, {"500 samples", "FixLength=2048"}},
      {{.framing = Framing::whisper}, {"500 samples", "FixLength=512"}}};
  for (const auto& each : cases) {
    EXPECT_TRUE(refuses(Kind::invalid_argument, each.second,
                        [&] { static_cast<void>(Chain(each.first).shape(500)); }));
  }
}

}  // namespace
}  // namespace planeflow::test
