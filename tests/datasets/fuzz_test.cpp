// Each parser gets seeded mutations of good input. It may refuse one in its own way, and nothing
// else: no crash, no other exception, no result that breaks its promises.
// --gtest_random_seed=N gives other mutations.

#include <fmt/format.h>

#include <cmath>
#include <random>

#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/scalogram.hpp>

#include "readers/audio_container.hpp"
#include "readers/input_file.hpp"
#include "readers/matlab_elements.hpp"
#include "readers/time_stamps.hpp"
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

/// ext4 would wait for the disk before it cut a file that has just been written.
std::filesystem::path write_anew(const Folder& folder, const char* name, const std::string& bytes) {
  std::filesystem::remove(folder / name);
  return folder.write(name, bytes);
}

/// Every sample that a source promises can be read, but for a gap in a single column.
void read_all(const datasets::Reader& source) {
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

void read_all(const std::filesystem::path& path, const datasets::Inputs& inputs) {
  datasets::InputFile file{path};
  file.open(inputs);
  read_all(*file.reader);
  for (const std::size_t signal : file.picked) {
    const double rate = file.reader->sample_rate(signal).value_or(1);
    EXPECT_TRUE(rate > 0 && std::isfinite(rate)) << rate;
  }
}

TEST(Fuzz, NpyFiles) {
  const Folder folder;
  std::string fortran = detail::make_npy_header(dtype_of<std::int16_t>, {4, 3});
  fortran.replace(fortran.find("False"), 5, "True ");
  const std::string data(64, '\1');
  fuzz<Error>({detail::make_npy_header({}, {2, 3}) + data, fortran + data}, 3000,
              [&](const std::string& bytes) {
                read_all(write_anew(folder, "in.npy", bytes),
                         {.skip_columns = bytes.size() % 2, .trim_nan = true});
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
  fuzz<Error>({"Title\r\na,b,c\r\n1,2.5,3\r\n\r\n4,5e-1,NaN\r\n", "\"x \"\"y\";1,5;2\nz;3;4,25\n",
               "# c\n 1  2\t3\n4 5\n", "v\n1\n2\n\n3\nnan\n"},
              6000, [&](const std::string& text) {
                ++round;
                read_all(write_anew(folder, "in.csv", text),
                         {.skip_columns = round % 2, .trim_nan = round % 3 == 0});
              });
}

TEST(Fuzz, TablesOfColumns) {
  const Folder folder;
  std::size_t round = 0;
  fuzz<Error>({"Logger 7\ntime,x,kind\ns,g,\n0.0,1,a\n0.5,,a\n1.0,3,b\n",
               "when;x;y\n1.2.2024 10:00;1,5;2\n1.2.2024 10:01;3;NA\n", "1.5 2 3\n\n4 5 6\n",
               "date,x,y\n1/2/24,1,2\n1/3/24,3,4\n1/4/24,5,6\n"},
              3000, [&](const std::string& text) {
                datasets::Inputs inputs{
                    .trim_nan = ++round % 3 == 0, .time_axis = 0, .fill_gaps = round % 2 == 0};
                if (round % 5 == 0) inputs.label_columns = {"-1"};
                read_all(write_anew(folder, "in.csv", text), inputs);
              });
}

TEST(Fuzz, TimeStamps) {
  fuzz<Error>({"2024-01-02T10:00:00.5+01:00", "1/2/24 3:04:05 PM", "02-Jan-2024", "01:02,5"}, 5000,
              [](const std::string& text) {
                const auto stamp = datasets::parse_stamp(text);
                if (!stamp) throw Error(Error::Kind::invalid_data, "no time");
                EXPECT_TRUE(stamp->fraction >= 0 && stamp->fraction <= 1);
              });
}

TEST(Fuzz, EdfFiles) {
  const Folder folder;
  std::string edf =
      fmt::format("{:184}{:8}{:44}{:8}{:8}{:4}", "0", "768", "EDF+D", "2", "0.5", "2");
  edf += fmt::format("{:16}{:192}", "Fz", "EDF Annotations");
  for (const char* field : {"-200", "300", "-32768", "32767"})
    edf += fmt::format("{0:8}{0:8}", field);
  edf += fmt::format("{:160}{:8}{:72}", "", "3", "4");
  for (const char* start : {"+0\x14\x14", "+0.5\x14\x14"}) edf += fmt::format("abcdef{:8}", start);
  // Most changes would shift every later field, so the file keeps its size and most of its bytes.
  std::size_t round = 0;
  fuzz<Error>({"0       ", "-1      ", "1e3     ", "0.0001  ", "99999999"}, 3000,
              [&](const std::string& field) {
                std::string bytes = edf;
                const std::size_t at = 4 * (++round % (edf.size() / 4));
                bytes.replace(at, field.size(), field);
                read_all(write_anew(folder, "in.edf", bytes), {});
              });
}

TEST(Fuzz, MatlabElements) {
  const Folder folder;
  // A matrix of class double, 1 x 2, named x, whose numbers are stored as int32.
  const std::array<std::uint32_t, 16> words{14, 56, 6,       8,   6, 0, 5, 8,
                                            1,  2,  0x10001, 'x', 5, 8, 3, 4};
  const std::string matrix(reinterpret_cast<const char*>(words.data()), sizeof words);
  // The same in a zlib stream of one stored block, without the stream's end.
  const std::string compressed =
      std::string("\x0f\0\0\0\x47\0\0\0\x78\1\0\x40\0\xbf\xff", 15) + matrix;
  fuzz<Error>({matrix + matrix, compressed}, 2000, [&](const std::string& bytes) {
    const detail::File file(write_anew(folder, "in.mat", std::string(128, ' ') + bytes));
    for (const std::size_t offset : datasets::matlab_offsets(file)) {
      EXPECT_LT(offset, file.size());
      datasets::require_sound_variable(file, offset);
    }
  });
}

TEST(Fuzz, SigmfMetadata) {
  const Folder folder;
  folder.write("in.sigmf-data", std::string(200, '\1'));
  fuzz<Error>({R"({"global":{"core:datatype":"ri16_le","core:num_channels":2,"core:sample_rate":8,)"
               R"("core:offset":1,"core:trailing_bytes":4},"captures":[{"core:sample_start":1,)"
               R"("core:header_bytes":3},{"core:sample_start":9,"core:header_bytes":5}]})"},
              2000, [&](const std::string& text) {
                read_all(write_anew(folder, "in.sigmf-meta", text), {});
              });
}

TEST(Fuzz, AudioContainers) {
  using namespace std::string_literals;
  const Folder folder;
  fuzz<Error>(
      {"RIFF\0\0\0\0WAVEfmt \2\0\0\0\1\0data\0\0\0\0abcdefgh"s,
       "OggS\0\2________1234________\1\2abOggS\0\4________1234________\1\1a"s,
       "NIST_1A\nsample_count -i 4\nchannel_count -i 1\nsample_n_bytes -i 2\n"s,
       "ID3\3\0\0\0\0\0\2ab\xff\xfb"s, "FORM\0\0\0\4AIFF"s},
      2000, [&](const std::string& bytes) {
        const auto samples =
            datasets::examine_audio(detail::File(write_anew(folder, "in.wav", bytes))).samples;
        EXPECT_TRUE(!samples || (samples->bytes <= bytes.size() &&
                                 samples->offset + samples->bytes <= bytes.size()));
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
