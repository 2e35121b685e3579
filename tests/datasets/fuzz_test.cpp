#include <fmt/format.h>

#include <planeflow/detail/npy_reader.hpp>
#include <planeflow/scalogram.hpp>

#include "fuzz.hpp"
#include "readers/arrays/lzf.hpp"
#include "readers/audio/audio_container.hpp"
#include "readers/edf/edf_annotations.hpp"

namespace planeflow::test {
namespace {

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
                const auto reader = datasets::open_reader(
                    datasets::Location(write_anew(folder, "in.edf", bytes)), {});
                read_all(*reader);
                EXPECT_TRUE(std::isfinite(reader->metadata(0).start_seconds));
                EXPECT_LT(reader->annotations().size(), 100U);
              });
}

TEST(Fuzz, EdfAnnotations) {
  using namespace std::string_literals;
  fuzz<Error>({"+0.5\24\24\0+12\0251.5\24one\24two\24\0-3\24three\24\0\0"s, "+0\24\24+1\24tap\24"s},
              10'000, [](const std::string& field) {
                const auto found = datasets::parse_edf_annotations(field);
                if (!found) throw Error(Error::Kind::invalid_data, "damaged");
                for (const datasets::Annotation& each : *found) {
                  EXPECT_TRUE(std::isfinite(each.seconds) && each.duration.value_or(0) >= 0);
                  EXPECT_TRUE(!each.text.empty() && field.find(each.text) != std::string::npos);
                }
              });
}

TEST(Fuzz, MatlabFiles) {
  const Folder folder;
  const auto bytes_of = [](const std::vector<std::uint32_t>& words) {
    return std::string(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  };
  // A matrix of class double, 1 x 2, named x, whose numbers are stored as int32.
  const std::string matrix = bytes_of({14, 56, 6, 8, 6, 0, 5, 8, 1, 2, 0x10001, 'x', 5, 8, 3, 4});
  // The same in a zlib stream of one stored block, without the stream's end.
  const std::string compressed =
      std::string("\x0f\0\0\0\x47\0\0\0\x78\1\0\x40\0\xbf\xff", 15) + matrix;
  const std::string cell = bytes_of({14, 104, 6, 8, 1, 0, 5, 8, 1, 1, 0x10001, 'c'}) + matrix;
  const std::string structure =
      bytes_of({14, 168, 6, 8, 2, 0, 5, 8, 1, 1, 0x10001, 's', 0x40005, 4, 0x40001, 'f'}) + cell;
  const auto read_file = [&](const std::string& bytes) {
    read_all(write_anew(folder, "in.mat", bytes), {.variables = {"*"}});
  };
  fuzz<Error>({matrix + structure, compressed, cell}, 3000, [&](const std::string& bytes) {
    read_file(std::string(124, ' ') + std::string("\0\1IM", 4) + bytes);
  });
  const std::string version_4 = bytes_of({20, 1, 2, 0, 4, 'x', 3, 4});
  fuzz<Error>({version_4 + version_4}, 1000, read_file);
}

TEST(Fuzz, LzfChunks) {
  using namespace std::string_literals;
  const auto decoded = [](const std::string& packed) {
    std::vector<char> room(40);
    const std::optional<std::size_t> size = datasets::decode_lzf(
        std::as_bytes(std::span(packed)), std::as_writable_bytes(std::span(room)));
    if (!size) throw Error(Error::Kind::invalid_data, "damaged");
    EXPECT_LE(*size, room.size());
    return std::string(room.data(), std::min(*size, room.size()));
  };
  const std::string packed = "\2abc\x20\2\xe0\1\0\0z"s;
  EXPECT_EQ(decoded(packed), "abcabcccccccccccz");
  fuzz<Error>({packed}, 10'000, decoded);
}

TEST(Fuzz, SigmfMetadata) {
  const Folder folder;
  folder.write("in.sigmf-data", std::string(200, '\1'));
  fuzz<Error>({R"({"global":{"core:datatype":"ri16_le","core:num_channels":2,"core:sample_rate":8,)"
               R"("core:offset":1,"core:trailing_bytes":4},"captures":[{"core:sample_start":1,)"
               R"("core:header_bytes":3},{"core:sample_start":9,"core:header_bytes":5,)"
               R"("core:frequency":1e8,"core:global_index":20},{"core:sample_start":12,)"
               R"("core:datetime":"2020-01-01T00:00:10.5Z"}]})"},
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
       "ID3\3\0\0\0\0\0\2ab\xff\xfb"s,
       "FORM\0\0\0\4AIFFSSND\0\0\0\12\0\0\0\0\0\0\0\0abcdefNAME\0\0\0\2ab"s,
       "fLaC\0\0\0\42\0\20\0\20_________\0\0\0\0\1\xff\xf8\x14\x08\1\x17\xff\xf8\x14\x08\xc2\x80_"s,
       "caff\0\1\0\0data\0\0\0\0\0\0\0\6\0\0\0\0abcdef"s, ".snd\0\0\0\14\0\0\0\2abcdef"s,
       "riff____________________________________data____________\32\0\0\0\0\0\0\0abcdefghijkl"s},
      2000, [&](const std::string& bytes) {
        const auto samples =
            datasets::examine_audio(
                datasets::OpenFile(datasets::Location(write_anew(folder, "in.wav", bytes))))
                .samples;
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

}  // namespace
}  // namespace planeflow::test
