// Parameters, chains and recipes.

#include <set>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

std::string canonical(const Declaration& declaration, const char* name, const std::string& text) {
  const Parameter& parameter = declaration.parameter(name);
  std::string once = parameter.format(parameter.parse(text));
  EXPECT_EQ(parameter.parse(once), parameter.parse(text));
  return once;
}

TEST(Parameters, EverySpellingOfAValueGivesOneText) {
  const Declaration scalogram = Scalogram::declaration();
  for (const char* text : {"1,2,3", " 1.0, 2 ,3e0", "1..3"})
    EXPECT_EQ(canonical(scalogram, "scales", text), "1,2,3");
  EXPECT_EQ(canonical(scalogram, "scales", "1:100:3"), "1,10,100");
  EXPECT_EQ(canonical(scalogram, "scales", "2:2048:206").substr(0, 7), "2,2.068");
  EXPECT_EQ(canonical(scalogram, "precision", "012"), "12");
  EXPECT_EQ(canonical(Window::declaration(), "length", "2.50s"), "2.5s");
  EXPECT_EQ(canonical(Window::declaration(), "length", "4096"), "4096");
  EXPECT_EQ(canonical(Window::declaration(), "pad_last", ""), "true");
  EXPECT_EQ(canonical(Decibels::declaration(), "reference", "max"), "max");
}

TEST(Parameters, ABadTextIsRefusedByName) {
  const auto refused = [](const Declaration& declaration, const char* name, const char* text,
                          const char* part) {
    return refuses(Kind::invalid_argument, {name, part},
                   [&] { Link(declaration, {{name, std::string(text)}}); });
  };
  const Declaration scalogram = Scalogram::declaration();
  EXPECT_TRUE(refused(scalogram, "scales", "1:2", "MIN:MAX:COUNT"));
  EXPECT_TRUE(refused(scalogram, "scales", "0:2:3", "positive ends"));
  EXPECT_TRUE(refused(scalogram, "scales", "1..99999999999", "MIN..MAX"));
  EXPECT_TRUE(refused(scalogram, "scales", "5..1", "MIN..MAX"));
  EXPECT_TRUE(refused(scalogram, "scales", "1,,2", "not a number"));
  EXPECT_TRUE(refused(scalogram, "scales", "1,nan", "nan"));
  EXPECT_TRUE(refused(scalogram, "scale", "1", "it has: scales, wavelet"));
  EXPECT_TRUE(refused(Spectrogram::declaration(), "hop", "-1", "allowed: 1 to"));
  EXPECT_TRUE(refused(Spectrogram::declaration(), "n_fft", "1", "2 to 16777216"));
  EXPECT_TRUE(refused(Gaf::declaration(), "method", "sum", "summation or difference"));
  EXPECT_TRUE(refused(Window::declaration(), "length", "2.5", "2.5s"));
  EXPECT_TRUE(refused(Window::declaration(), "length", "20 days", "\"20 days\""));
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"scalogram needs scales"}, [&] { Link{scalogram}; }));
}

TEST(Parameters, AStepsOwnFlagTakesItsRequiredOnes) {
  EXPECT_EQ(Link(Resize::declaration(), Resize::declaration().parse_required("224x112")),
            Link(Resize{224, 112}));
  EXPECT_EQ(Link(Range::declaration(), Range::declaration().parse_required("-80:0")),
            Link(Range{-80, 0}));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"resize", "ROWSxCOLUMNS"},
                      [] { static_cast<void>(Resize::declaration().parse_required("224")); }));
}

TEST(Parameters, NoFlagOfAStepIsAlsoThatOfAnotherStepOrOfATransform) {
  std::set<std::string> of_transforms;
  std::multiset<std::string> of_steps;
  for (const Declaration& declaration : built_in_declarations()) {
    const bool is_step = declaration.kind != Declaration::Kind::transform;
    if (is_step) of_steps.insert("--" + declaration.name);
    for (const Parameter& parameter : declaration.parameters) {
      EXPECT_FALSE(parameter.description().empty());
      if (!is_step) of_transforms.insert(parameter.flag());
      if (is_step && !parameter.rules.required) of_steps.insert(parameter.flag());
    }
  }
  for (const std::string& flag : of_steps) {
    // Two steps share each of the first two. The others are a transform's own parameters too.
    const std::set<std::string> shared{"--filter-order", "--refuse-longer", "--average",
                                       "--preemphasis"};
    const std::size_t uses = 1 + shared.count(flag);
    EXPECT_EQ(of_steps.count(flag) + of_transforms.count(flag), uses) << flag;
  }
}

TEST(Chains, AWrongOrderOrAMissingPartIsRefusedByName) {
  const auto refused = [](const std::vector<std::string>& parts,
                          const std::function<Chain()>& make) {
    return refuses(Kind::invalid_argument, parts, [&] { static_cast<void>(make().shape(100)); });
  };
  EXPECT_TRUE(refused({"gaf cannot follow db"}, [] { return Decibels{} | Gaf{}; }));
  EXPECT_TRUE(refused({"recurrence cannot follow gaf"}, [] { return Gaf{} | Recurrence{}; }));
  EXPECT_TRUE(
      refused({"window cannot follow standardize"}, [] { return Standardize{} | Window{4}; }));
  EXPECT_TRUE(refused({"no transform"}, [] { return Standardize{} | Decibels{}; }));
  EXPECT_TRUE(refused({"decibels already"}, [] { return Spectrogram{.db = true} | Decibels{}; }));
  EXPECT_TRUE(refused({"db needs", "colours"}, [] { return Gaf{} | Colormap{} | Decibels{}; }));
  EXPECT_TRUE(refused({"MIN must be below MAX"}, [] { return Gaf{} | Range{1, 1}; }));
  EXPECT_TRUE(refused({"rows is 0"}, [] { return Gaf{} | Resize{0, 3}; }));
  EXPECT_TRUE(refused({"window is 0 samples"}, [] { return Window{} | Gaf{}; }));
  EXPECT_TRUE(refused({"gives no plane"}, [] { return Window{101} | Gaf{}; }));
  EXPECT_TRUE(refused({"window in seconds needs a sample_rate"},
                      [] { return Window{Duration::seconds(1)} | Gaf{}; }));
}

TEST(Chains, AStatedRateIsTheInputsUnlessAStepBeforeItResamples) {
  const Chain windows = Window{Duration::seconds(2)} | Spectrogram{.hop = 100, .sample_rate = 500};
  EXPECT_EQ(windows.sample_rate(), 500);
  EXPECT_EQ(windows.count(3500), 3U);
  EXPECT_EQ(windows.shape(3500).columns, 11U);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"500 Hz", "600 Hz"},
                      [&] { static_cast<void>(windows.with_sample_rate(600)); }));

  if (!PLANEFLOW_HAS_SOXR) return;
  const Chain resampled = Resample{500} | windows;
  EXPECT_TRUE(resampled.needs_sample_rate());
  EXPECT_EQ(resampled.sample_rate(), std::nullopt);
  EXPECT_EQ(resampled.with_sample_rate(1000).count(3999), 2U);
  EXPECT_EQ(Chain::from_recipe(resampled.with_sample_rate(1000).recipe()), resampled);
}

TEST(Recipes, ReadBackEqualAndGiveTheSamePlanes) {
  const Chain chain =
      (FixLength{Duration::seconds(0.3)} | Window{100, 50, true} | Standardize{} |
       Scalogram{geometric(1, 9, 7), "mexh"} | Decibels{.reference = Decibels::max, .range = {}} |
       Resize{5, 6} | Range{-60.5, -1e-3} | Colormap{Colormap::Name::magma})
          .with_sample_rate(1000.0 / 0.7);
  const Folder folder;
  chain.save(folder / "recipe.toml");
  const Chain loaded = Chain::load(folder / "recipe.toml");
  EXPECT_EQ(loaded, chain);
  Rig rig(Machine::host);
  EXPECT_EQ(plane_of(*rig, loaded, signal_of(400)), plane_of(*rig, chain, signal_of(400)));
}

TEST(Recipes, OfVersionOneKeepTheirMeaningAsPeopleSaveThem) {
  const Chain expected = Window{Duration::seconds(2.5)} |
                         Spectrogram{.n_fft = 400, .mels = 80, .sample_rate = 16000} |
                         Decibels{.floor = 1e-10, .range = 60};
  const std::string recipe =
      "\xEF\xBB\xBF# For the model\r\nformat_version = 1\r\nsample_rate = 16_000\r\n"
      "[[chain]]\r\nlink = 'window'\r\nlength = '2.5s'\r\n"
      "[[chain]]\r\n\tlink = \"spectrogram\"  \r\nn_fft = 400.0\r\nmels = \"80\"\r\n"
      "[[chain]]\r\nlink = \"db\"\r\nrange = 60";
  EXPECT_EQ(Chain::from_recipe(recipe), expected);
}

TEST(Recipes, AMistakeIsNamedWithItsFileAndLine) {
  const Folder folder;
  const auto refused = [&](const std::string& text, std::vector<std::string> parts) {
    parts.emplace_back("r.toml: ");
    return refuses(Kind::invalid_config, parts, [&] { Chain::load(folder.write("r.toml", text)); });
  };
  const std::string head = "format_version = 1\n[[chain]]\n";
  EXPECT_TRUE(refused("", {"format_version = 2"}));
  EXPECT_TRUE(refused("format_version = 3", {"format_version is 3"}));
  EXPECT_TRUE(refused("format_version = 1", {"no [[chain]]"}));
  EXPECT_TRUE(refused("format_version = 1\n[chain]\nlink = 'gaf'", {"line 2", "[[chain]]"}));
  EXPECT_TRUE(refused("format_version = 1\nstreams = 2", {"line 2", "streams"}));
  EXPECT_TRUE(refused(head + "link = 'gif'", {"line 2", "gif", "gaf"}));
  EXPECT_TRUE(refused(head + "size = 3", {"line 2", "needs link"}));
  EXPECT_TRUE(refused(head + "link = 'gaf'\nsise = 3", {"line 4", "sise", "size"}));
  EXPECT_TRUE(refused(head + "link = 'gaf'\nsize = -3", {"line 4", "size", "whole number"}));
  EXPECT_TRUE(refused(head + "link = 'gaf'\nsize = 1979-05-27", {"line 4", "size"}));
  EXPECT_TRUE(refused(head + "link = 'window'\nlength = 2.5s", {"line 4", "in quotes"}));
  EXPECT_TRUE(refused(head + "link = 'scalogram'", {"needs scales"}));
  EXPECT_TRUE(refused(std::string("\xFF\xFE"
                                  "f\0o\0",
                                  6),
                      {"UTF-8"}));
}

}  // namespace
}  // namespace planeflow::test
