// A chain's options, and the values that other values would leave without effect.

#include <planeflow/chain_options.hpp>
#include <planeflow/cwt.hpp>
#include <planeflow/mtf.hpp>
#include <planeflow/synchrosqueeze.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

testing::AssertionResult is_refused(const std::vector<std::string>& parts,
                                    const std::function<Chain()>& make) {
  return refuses(Kind::invalid_argument, parts, [&] { make(); });
}

Chain recipe_of(int version, const std::string& links) {
  return Chain::from_recipe("format_version = " + std::to_string(version) + "\nchain = [" + links +
                            "]");
}

TEST(Options, AValueWithoutEffectIsRefusedButOpensInARecipeOfFormat1) {
  struct Case {
    std::string link, unused, needed;
  };
  for (const auto& [link, unused, needed] : std::vector<Case>{
           {"link = 'cwt'", "cycles = 10", "`wavelet=morlet`"},
           {"link = 'cwt', wavelet = 'morlet'", "beta = 10", "`wavelet=morse`"},
           {"link = 'cwt', wavelet = 'morlet'", "gamma = 2", "`wavelet=morse`"},
           {"link = 'synchrosqueeze'", "cycles = 10", "`wavelet=morlet`"},
           {"link = 'synchrosqueeze', wavelet = 'morlet'", "beta = 10", "`wavelet=morse`"},
           {"link = 'spectrogram'", "mel_scale = 'htk'", "`mels`"},
           {"link = 'spectrogram'", "mel_norm = 'none'", "`mels`"},
           {"link = 'spectrogram'", "power_add = 1", "`power=1`"},
           {"link = 'spectrogram', coefficients = 'power'", "power = 1", "`coefficients=auto`"},
           {"link = 'spectrogram', framing = 'kaldi'", "edge = 'reflect'", "`framing`"},
           {"link = 'mtf', strategy = 'uniform'", "tolerance = 0.1", "`strategy=quantile`"},
           {"link = 'recurrence'", "delay = 3", "`dimension`"}}) {
    const std::string both = std::string("{").append(link).append(", ").append(unused) + "}";
    EXPECT_TRUE(refuses(Kind::invalid_config,
                        {unused.substr(0, unused.find(' ')), "no effect", needed},
                        [&] { recipe_of(2, both); }));
    const Chain old = recipe_of(1, both);
    EXPECT_EQ(old, recipe_of(1, "{" + link + "}"));
    EXPECT_EQ(Chain::from_recipe(old.recipe()), old);
  }
}

TEST(Options, MfccTakesAFloorOnlyWhereItTakesTheDecibels) {
  EXPECT_TRUE(is_refused({"`Mfcc.floor`", "`Decibels.floor`"},
                         [] { return Spectrogram{} | Decibels{} | Mfcc{13, 1e-20}; }));
  for (const std::string before :
       {"", "{link = 'db'},", "{link = 'rescale', factor = 1, offset = 0},"}) {
    const Chain old = recipe_of(1, "{link = 'spectrogram', mels = 20, power = 1}," + before +
                                       "{link = 'mfcc', count = 13}")
                          .with_sample_rate(8000);
    EXPECT_EQ(old.links().back().values().at("floor"), before.empty() ? Value(1e-5) : Value());
  }
}

TEST(Options, StepsThatLeaveNoFrequencyAreRefused) {
  const auto at_1_khz = [](const Chain& chain) {
    return [=] { return chain.with_sample_rate(1000); };
  };
  EXPECT_TRUE(is_refused({"highpass", "above 40 Hz", "lowpass", "below 30 Hz"},
                         at_1_khz(Highpass{40} | Lowpass{30})));
  EXPECT_TRUE(is_refused({"40 Hz"}, at_1_khz(Lowpass{40} | Window{500} | Highpass{40})));
  EXPECT_TRUE(is_refused({"resample", "below 50 Hz"}, at_1_khz(Highpass{60} | Resample{100})));
  EXPECT_TRUE(is_refused({"below 500 Hz"}, at_1_khz(Resample{4000} | Highpass{600})));
  EXPECT_NO_THROW(at_1_khz(Highpass{39} | Lowpass{40} | Resample{100})());
}

TEST(Options, LogNeedsAFloorForSignedValuesAndTakesNoLogarithm) {
  const Cwt signed_values{.coefficients = Coefficients::real};
  EXPECT_TRUE(is_refused({"negative", "`Log.floor`"}, [&] { return signed_values | Log{}; }));
  EXPECT_NO_THROW(signed_values | Log{.floor = 1e-3});
  EXPECT_TRUE(is_refused({"already"}, [] { return Cwt{} | Decibels{} | Log{}; }));
  EXPECT_TRUE(is_refused({"already"}, [] { return Cwt{} | Log{} | Decibels{}; }));
}

TEST(Options, TheyGiveTheLinksInTheOrderOfACommandLine) {
  const Chain chain = ChainOptions(Cwt::declaration())
                          .chain({{"resize", std::vector<double>{4, 8}},
                                  {"log", true},
                                  {"log_add", 0.5},
                                  {"hop", std::size_t{4}},
                                  {"window", "1s"},
                                  {"sample_rate", 100.0}});
  const Chain typed = Window{Duration::seconds(1)} | Cwt{.hop = 4} | Log{.add = 0.5} | Resize{4, 8};
  EXPECT_EQ(chain, typed.with_sample_rate(100));
}

TEST(Options, TheyChangeAddToAndRemoveFromAPreset) {
  for (const auto& preset : Spectrogram::declaration().presets)
    EXPECT_EQ(Spectrogram::preset(preset.name), preset.make()) << preset.name;
  const Chain bins =
      Spectrogram::preset("torchaudio", {{"mels", Value()}, {"db", true}, {"pcm", false}});
  EXPECT_EQ(bins, (Spectrogram{.n_fft = 400, .hop = 200, .edge = Edge::reflect} | Decibels{}));
  const std::vector<Link> links =
      Spectrogram::preset("parakeet", {{"preemphasis", 0.5}, {"normalize", "none"}}).links();
  EXPECT_EQ(links[1], Link(Preemphasis{0.5}));
  EXPECT_EQ(links[2].values().at("preemphasis"), Value(0.0));
  EXPECT_EQ(links.back().name(), "log");
}

TEST(Options, OneThatIsUnknownOrWouldDoNothingIsRefused) {
  const auto with = [](const Values& options) {
    return [=] { return Spectrogram::preset("hifigan", options); };
  };
  EXPECT_TRUE(is_refused({"n_mels", "mels", "log_floor"}, with({{"n_mels", 40.0}})));
  EXPECT_TRUE(is_refused({"`db_floor` requires `db`"}, with({{"db_floor", 1.0}})));
  EXPECT_TRUE(is_refused({"requires `log`"}, with({{"log", false}, {"log_add", 1.0}})));
  EXPECT_TRUE(is_refused({"log", "true or false"}, with({{"log", 10.0}})));
  EXPECT_TRUE(is_refused({"fmin", "`mels`"}, with({{"mels", "none"}, {"fmin", 10.0}})));
  EXPECT_TRUE(is_refused({"cycles", "`wavelet=morlet`"},
                         [] { return ChainOptions(Cwt::declaration()).chain({{"cycles", 6.0}}); }));
}

}  // namespace
}  // namespace planeflow::test
