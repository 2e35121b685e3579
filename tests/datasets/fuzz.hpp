#pragma once

// Each parser gets seeded mutations of good input. It may refuse one in its own way, and nothing
// else: no crash, no other exception, no result that breaks its promises.
// --gtest_random_seed=N gives other mutations.

#include <cmath>
#include <random>

#include "readers/input_file.hpp"
#include "support/rig.hpp"

namespace planeflow::test {

template <class Refusal>
void fuzz(const std::vector<std::string>& seeds, int rounds,
          const std::function<void(const std::string&)>& parse) {
  const std::vector<std::string> tokens{"0",     "-",           "99999999999999999999",
                                        "1e999", "nan",         ",",
                                        ";",     "\t",          " ",
                                        "\"",    "'",           "\n",
                                        "\r",    "(",           ")",
                                        "[",     "{",           "#",
                                        ".",     "4294967296",  {'\0'},
                                        "\xff",  "\xef\xbb\xbf"};
  std::mt19937 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string text = seeds[random() % seeds.size()];
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      const std::size_t at = random() % (text.size() + 1);
      const std::array<std::string, 4> inserts{
          "",
          tokens[random() % tokens.size()],
          {static_cast<char>(random())},
          text.substr(random() % (text.size() + 1), random() % 8)};
      text.replace(at, random() % 64 == 0 ? text.size() : random() % 3, inserts.at(random() % 4));
    }
    SCOPED_TRACE(testing::PrintToString(text));
    try {
      parse(text);
      ++accepted;
    } catch (const Refusal& refusal) {
      EXPECT_NE(std::string(refusal.what()), "");
    }
  }
  EXPECT_GT(accepted, rounds / 200);
}

/// ext4 would wait for the disk before it cut a file that has just been written.
inline std::filesystem::path write_anew(const Folder& folder, const char* name,
                                        const std::string& bytes) {
  std::filesystem::remove(folder / name);
  return folder.write(name, bytes);
}

/// Every sample that a source promises can be read, but for a gap in a single column.
inline void read_all(const datasets::Reader& source) {
  for (std::size_t signal = 0; signal < source.lengths.size(); ++signal) {
    ASSERT_LT(source.lengths[signal], 1000U);
    std::vector<float> samples(source.lengths[signal]);
    if (samples.empty() || source.is_complex(signal)) continue;
    try {
      source.read(std::array{datasets::SignalPart{signal, 0, samples}});
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("NaN or missing"), std::string::npos)
          << error.what();
    }
  }
  const auto labels = source.labels();
  EXPECT_TRUE(labels.empty() || labels.size() == source.lengths.size());
}

inline void read_all(const std::filesystem::path& path, const datasets::Inputs& inputs) {
  datasets::InputFile file{path};
  file.open(inputs);
  read_all(*file.reader);
  for (const std::size_t signal : file.picked) {
    const double rate = file.reader->sample_rate(signal).value_or(1);
    EXPECT_TRUE(rate > 0 && std::isfinite(rate)) << rate;
  }
}

}  // namespace planeflow::test
