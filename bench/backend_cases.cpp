// Whole commands with `--backend auto`, against the faster of `host` and `cuda`.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include <planeflow/recurrence.hpp>

#include "cases.hpp"
#include "planes.hpp"

namespace bench {
namespace {

using Words = std::vector<std::string>;

/// No further round of a command starts that would end after this, so that a case stays short.
constexpr double seconds_for_a_command = 2.5;

std::vector<float> last_values(const std::filesystem::path& array) {
  std::vector<float> values(16'384);
  const auto bytes = static_cast<std::streamsize>(values.size() * sizeof(float));
  std::ifstream file(array, std::ios::binary);
  require(
      file.seekg(-bytes, std::ios::end).read(reinterpret_cast<char*>(values.data()), bytes).good(),
      "a command");
  return values;
}

bool are_close(const std::vector<float>& got, const std::vector<float>& expected) {
  const auto magnitude = [](float value) { return std::abs(value); };
  const float tolerance = 1e-3F * std::abs(std::ranges::max(expected, {}, magnitude));
  return std::ranges::equal(got, expected,
                            [=](float a, float b) { return std::abs(a - b) <= tolerance; });
}

void save_signals(const std::filesystem::path& path, std::size_t count, std::size_t length) {
  const PlaneJob job("signals", pf::Recurrence{}, count, length);
  pf::Pipeline({.backend = pf::Backend::host})
      .run(pf::elementwise([](float sample) { return sample; }), pf::input(job.signals, length),
           pf::npy_output<float>(path, {count, length}));
}

void time_backends(Suite& suite, const std::string& name, std::size_t count, std::size_t length,
                   Words words) {
  const std::filesystem::path in = suite.folder / "in.npy";
  const std::filesystem::path out = suite.folder / "out.npy";
  save_signals(in, count, length);
  words.insert(words.begin(), own_folder() / "planeflow");
  words.insert(words.end(), {in, "-o", out, "--force", "--backend", ""});

  const std::array<std::string, 3> backends{"host", "cuda", "auto"};
  std::array<std::vector<double>, 3> seconds;
  std::vector<float> expected;
  std::size_t bytes = 0;
  const double began = now();
  for (std::size_t round = 1; round <= suite.runs; ++round) {
    for (std::size_t i = 0; i < backends.size(); ++i) {
      words.back() = backends.at(i);
      seconds.at(i).push_back(seconds_of([&] { run_program(words); }));
      if (expected.empty()) expected = last_values(out);
      require(are_close(last_values(out), expected), name + " on " + backends.at(i));
      bytes = std::filesystem::file_size(out);
      std::filesystem::remove(out);
    }
    if ((now() - began) * double(round + 1) > seconds_for_a_command * double(round)) break;
  }
  std::array<double, 3> times{};
  for (std::size_t i = 0; i < backends.size(); ++i) {
    times.at(i) = suite.record(name + ": " + backends.at(i), bytes, seconds.at(i));
  }
  suite.figure(name + ", auto against the faster", times[2] / std::min(times[0], times[1]));
}

void compare_backends(Suite& suite, const std::string& name, std::size_t count, std::size_t length,
                      const Words& words) {
  if (suite.wants(name))
    suite.attempt(name, [&] { time_backends(suite, name, count, length, words); });
}

Words main_command() { return {"scalogram", "--scales", "2:2048:206", "--precision", "12"}; }

}  // namespace

void automatic_backend(Suite& suite) {
  compare_backends(suite, "auto: one signal of 1,000 samples", 1, 1000,
                   {"scalogram", "--scales", "2:64:64"});
  compare_backends(suite, "auto: 4 signals of the main job", suite.scaled(4), 65'536,
                   main_command());
  compare_backends(suite, "auto: 128 mels of 200 clips", suite.scaled(200), 262'144,
                   {"spectrogram", "--mels", "128", "--sample-rate", "22050"});
  // Their output is small, so the choice decides the time. The back ends draw level among them.
  for (const std::size_t signals : {30U, 150U, 600U}) {
    Words words = main_command();
    words.insert(words.end(), {"--resize", "224x224"});
    compare_backends(suite, fmt::format("auto: {} signals, resized", signals),
                     suite.scaled(signals), 65'536, words);
  }
}

void automatic_backend_of_main_job(Suite& suite) {
  compare_backends(suite, "auto: the main job", suite.scaled(200), 65'536, main_command());
}

}  // namespace bench
