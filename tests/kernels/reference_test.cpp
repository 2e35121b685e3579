// Every transform against its library's planes, which tests/reference/make.py has saved.

#include <algorithm>
#include <cmath>
#include <complex>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>

#include <planeflow/detail/migration.hpp>
#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/spectrogram.hpp>
#include <planeflow/steps.hpp>

#include "support/rig.hpp"

namespace planeflow::test {
namespace {

using nlohmann::json;

std::vector<float> load(const std::string& name) {
  const detail::NpyReader reader("tests/reference/" + name);
  std::vector<float> values(reader.header().shape.at(0));
  reader.read(0, {}, std::as_writable_bytes(std::span(values)));
  return values;
}

Chain chain_of(const json& example) {
  const auto all = built_in_declarations();
  const auto declaration =
      std::ranges::find(all, example["transform"].get<std::string>(), &Declaration::name);
  const json& flags = example["flags"];
  Values values;
  for (const Parameter& parameter : declaration->parameters) {
    if (!flags.contains(parameter.flag())) continue;
    values[parameter.name] = flags[parameter.flag()].get<std::string>();
  }
  Chain chain({Link(*declaration, values)});
  if (flags.contains("--preset")) chain = Spectrogram::preset(flags["--preset"].get<std::string>());
  // These are the libraries' own: PyWavelets' precision, pyts's tolerance, and Whisper's cut.
  chain = detail::with_defaults_of_format_1(chain);
  if (flags.contains("--db")) chain = chain | Decibels{};
  if (flags.contains("--mfcc"))
    chain = chain | Mfcc{std::stoul(flags["--mfcc"].get<std::string>())};
  if (flags.contains("--iq")) chain = chain.for_samples(dtype_of<std::complex<float>>);
  if (!flags.contains("--sample-rate")) return chain;
  return chain.with_sample_rate(std::stod(flags["--sample-rate"].get<std::string>()));
}

void check_example(Pipeline& pipeline, const json& example, const std::vector<float>& base,
                   const std::vector<float>& expected) {
  std::vector<float> signal(example["length"].get<std::size_t>());
  const double gain = example["gain"];
  const double offset = example["offset"];
  for (std::size_t i = 0; i < signal.size(); ++i)
    signal[i] = float(base[i % base.size()] * gain + offset);
  const Chain chain = chain_of(example);
  // pyts takes so small a signal for a constant. units_test.cpp has the right plane.
  if (chain.name() == "gaf" && gain > 0 && gain < 1e-15) return;
  const Shape shape = chain.shape(signal.size());
  const std::vector<std::size_t> sizes = example["shape"];
  ASSERT_EQ(shape, (Shape{sizes[0], sizes[1], sizes.size() > 2 ? sizes[2] : 1}));
  std::vector<float> plane(shape.size(), NAN);
  if (chain.is_complex()) {
    std::vector<std::complex<float>> pairs;
    for (std::size_t i = 0; i < signal.size(); ++i)
      pairs.emplace_back(signal[i], signal[signal.size() - 1 - i]);
    generate(pipeline, chain, input(pairs), plane);
  } else {
    generate(pipeline, chain, input(signal), plane);
  }

  // The tolerance holds before a logarithm, so that is undone. Whisper's is absolute.
  const std::string preset = example["flags"].value("--preset", "");
  const bool is_cepstral = example["flags"].contains("--mfcc");
  const bool db = example["flags"].contains("--db") && !is_cepstral;
  const bool logarithmic = db || preset == "kaldi";
  const auto linear = [&](double value) {
    return logarithmic ? std::exp(db ? value * std::numbers::ln10 / 10 : value) : value;
  };
  double scale = preset.starts_with("whisper") ? 100 : linear(example["peak"]);
  if (chain.name() == "scalogram" || chain.name() == "cwt") {
    for (const float x : signal) scale = std::max<double>(scale, std::abs(x));
  }
  // A coefficient near the boundary between two rows may move to either.
  const bool is_squeezed = chain.name() == "synchrosqueeze";
  if (is_cepstral || is_squeezed) scale *= 10;
  std::size_t strays = 0;
  const std::size_t step = example["step"];
  const float* wanted = &expected[example["start"]];
  for (std::size_t i = 0; i < plane.size(); i += step, ++wanted) {
    if (is_squeezed && std::abs(plane[i] - *wanted) > 1e-5 * scale &&
        100 * ++strays * step <= plane.size())
      continue;
    ASSERT_NEAR(linear(plane[i]), linear(*wanted), 1e-5 * scale) << "element " << i;
    ASSERT_NEAR(plane[i], *wanted, logarithmic ? 0.05 : INFINITY) << "element " << i;
  }
  EXPECT_TRUE(std::ranges::none_of(plane, [](float value) { return std::isnan(value); }));
}

void check_all(Machine machine, const Config& config, const std::string& transform) {
  Rig rig(machine, config);
  const std::vector<float> signal = load("signal.npy");
  const std::vector<float> expected = load("planes.npy");
  const json file = json::parse(std::ifstream("tests/reference/cases.json"));
  int checked = 0;
  for (const json& example : file["cases"]) {
    if (example["transform"] != transform) continue;
    SCOPED_TRACE(example.dump());
    check_example(*rig, example, signal, expected);
    ++checked;
  }
  EXPECT_GT(checked, 10);
}

PLANEFLOW_TEST_ON(Reference, Machine::host, Machine::gpu);

TEST_P(Reference, TheScalogramEqualsPyWavelets) { check_all(GetParam(), {}, "scalogram"); }
TEST_P(Reference, TheCwtEqualsItsFormula) { check_all(GetParam(), {}, "cwt"); }
TEST_P(Reference, TheSpectrogramEqualsLibrosaAndEachPresetItsModel) {
  check_all(GetParam(), {}, "spectrogram");
}
TEST_P(Reference, TheAngularFieldEqualsPyts) { check_all(GetParam(), {}, "gaf"); }
TEST_P(Reference, TheRecurrencePlotEqualsPyts) { check_all(GetParam(), {}, "recurrence"); }
TEST_P(Reference, TheTransitionFieldEqualsPyts) { check_all(GetParam(), {}, "mtf"); }
TEST_P(Reference, TheHeavyPlanesEqualTheirFormulas) {
  for (const char* transform : {"synchrosqueeze", "wigner", "ambiguity"})
    check_all(GetParam(), {}, transform);
}

TEST_P(Reference, AllHoldInTinyChunksOnThreeStreamsWithLittleMemory) {
  for (const char* transform : {"cwt", "scalogram", "spectrogram", "gaf", "recurrence", "mtf",
                                "synchrosqueeze", "wigner", "ambiguity"}) {
    check_all(
        GetParam(),
        {.streams = 3, .chunk_size = 1000, .pinned_budget = 64 * KiB, .device_budget = 4 * MiB},
        transform);
  }
}

}  // namespace
}  // namespace planeflow::test
