// Each parser gets seeded mutations of good input. It may refuse one in its own way, and nothing
// else: no crash, no other exception, no result that breaks its promises.
// --gtest_random_seed=N gives other mutations.

#include <cmath>
#include <random>

#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/scalogram.hpp>

#include "readers/reader.hpp"
#include "resume/carry_over.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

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

/// Every sample that a source promises can be read, but for a gap in a single column.
void read_all(const datasets::Reader& source) {
  for (std::size_t signal = 0; signal < source.lengths.size(); ++signal) {
    ASSERT_LT(source.lengths[signal], 1000U);
    std::vector<float> samples(source.lengths[signal]);
    if (samples.empty()) continue;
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

TEST(Fuzz, NpyFiles) {
  const Folder folder;
  std::string fortran = detail::make_npy_header(dtype_of<std::int16_t>, {4, 3});
  fortran.replace(fortran.find("False"), 5, "True ");
  const std::string data(64, '\1');
  fuzz<Error>(
      {detail::make_npy_header({}, {2, 3}) + data, fortran + data}, 3000,
      [&](const std::string& bytes) {
        read_all(*datasets::open_reader(folder.write("in.npy", bytes),
                                        {.skip_columns = bytes.size() % 2, .trim_nan = true}));
      });
  fuzz<std::invalid_argument>({"{'descr': '<f4', 'fortran_order': False, 'shape': (3L, 4), }"},
                              10'000, [](const std::string& text) {
                                EXPECT_LE(detail::parse_npy_dictionary(text).data_bytes(),
                                          std::size_t{1} << 60U);
                              });
}

TEST(Fuzz, Tables) {
  const Folder folder;
  std::size_t round = 0;
  fuzz<Error>(
      {"Title\r\na,b,c\r\n1,2.5,3\r\n\r\n4,5e-1,NaN\r\n", "\"x \"\"y\";1,5;2\nz;3;4,25\n",
       "# c\n 1  2\t3\n4 5\n", "v\n1\n2\n\n3\nnan\n"},
      6000, [&](const std::string& text) {
        ++round;
        read_all(*datasets::open_reader(folder.write("in.csv", text),
                                        {.skip_columns = round % 2, .trim_nan = round % 3 == 0}));
      });
}

TEST(Fuzz, Sizes) {
  fuzz<std::invalid_argument>({"16 MiB", "1.5gb", "16777216", "1e3 kB"}, 10'000,
                              [](const std::string& text) {
                                const std::size_t bytes = detail::parse_size(text);
                                EXPECT_EQ(detail::parse_size(detail::exact_size(bytes)), bytes);
                              });
}

TEST(Fuzz, WaveletNames) {
  Pipeline pipeline({.backend = Backend::host, .host_threads = 1});
  fuzz<Error>({"cmor1.5-1.0", "fbsp2-1.5-1", "shan0.5-1", "cgau8", "mexh"}, 3000,
              [&](const std::string& name) {
                const std::vector<float> signal{1, -2, 3};
                std::vector<float> plane(signal.size());
                generate(pipeline, Scalogram{{2}, name, 4}, input(signal), plane);
                EXPECT_TRUE(std::isfinite(plane[1]));
              });
}

TEST(Fuzz, ResumeRecords) {
  const datasets::Record record{"ab12", {{"--size", "3"}}, {{"/a", {1, 2}, 4}, {"/b", {1, 2}, 6}}};
  const auto carry = [&](const datasets::Record& earlier, const datasets::Runs& done) {
    for (const datasets::Move& move : carry_over(earlier.inputs, done, record.inputs).kept)
      EXPECT_TRUE(move.to <= 10 && move.count <= 10 - move.to);
  };
  fuzz<std::invalid_argument>({record.text()}, 3000, [&](const std::string& text) {
    carry(datasets::Record::parse(text), {{1, 9}});
  });
  fuzz<std::invalid_argument>({"[[0,3],[5,9]]"}, 3000, [&](const std::string& text) {
    carry(record, datasets::merged(datasets::parse_runs(text)));
  });
}

}  // namespace
}  // namespace planeflow::test
