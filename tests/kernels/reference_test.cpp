// Every transform against its library's planes, which tests/reference/make.py has saved.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include <planeflow/detail/npy_reader.hpp>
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
  if (flags.contains("--db")) chain = chain | Decibels{};
  if (!flags.contains("--sample-rate")) return chain;
  return chain.with_sample_rate(std::stod(flags["--sample-rate"].get<std::string>()));
}

void check_example(Pipeline& pipeline, const json& example, std::vector<float> signal,
                   const std::vector<float>& expected) {
  signal.resize(example["length"]);
  for (float& x : signal)
    x = float(x * example["gain"].get<double>() + example["offset"].get<double>());
  const Chain chain = chain_of(example);
  const Shape shape = chain.shape(signal.size());
  ASSERT_EQ(shape, (Shape{example["shape"][0], example["shape"][1]}));
  std::vector<float> plane(shape.size(), NAN);
  generate(pipeline, chain, input(signal), plane);

  // The tolerance holds before decibels, so those are undone.
  const bool db = example["flags"].contains("--db");
  const auto linear = [db](double value) { return db ? std::pow(10, value / 10) : value; };
  double scale = linear(example["peak"]);
  if (chain.name() == "scalogram") {
    for (const float x : signal) scale = std::max<double>(scale, std::abs(x));
  }
  const std::size_t step = example["step"];
  const float* wanted = &expected[example["start"]];
  for (std::size_t i = 0; i < plane.size(); i += step, ++wanted) {
    ASSERT_NEAR(linear(plane[i]), linear(*wanted), 1e-5 * scale) << "element " << i;
    ASSERT_NEAR(plane[i], *wanted, db ? 0.05 : INFINITY) << "element " << i;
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
TEST_P(Reference, TheSpectrogramEqualsLibrosa) { check_all(GetParam(), {}, "spectrogram"); }
TEST_P(Reference, TheAngularFieldEqualsPyts) { check_all(GetParam(), {}, "gaf"); }
TEST_P(Reference, TheRecurrencePlotEqualsPyts) { check_all(GetParam(), {}, "recurrence"); }

TEST_P(Reference, AllHoldInTinyChunksOnThreeStreamsWithLittleMemory) {
  for (const char* transform : {"scalogram", "spectrogram", "gaf", "recurrence"}) {
    check_all(
        GetParam(),
        {.streams = 3, .chunk_size = 1000, .pinned_budget = 64 * KiB, .device_budget = 4 * MiB},
        transform);
  }
}

}  // namespace
}  // namespace planeflow::test
