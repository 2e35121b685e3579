// The audio decoder on libFLAC.

#include "flac/files.hpp"

namespace planeflow::test {
namespace {

class FlacReader : public testing::Test {
 protected:
  std::filesystem::path write(const std::string& bytes) {
    return folder_.write(std::to_string(++files_) + "-in.flac", bytes);
  }

  std::size_t measure(const std::filesystem::path& path) {
    warnings_.clear();
    return datasets::open_audio(datasets::Location(path))->measure(warnings_);
  }

  /// `warning` is a part of the only one, or empty if there is to be none.
  void expect_samples(const std::string& bytes, std::size_t length, const std::string& warning) {
    const std::filesystem::path path = write(bytes);
    ASSERT_EQ(measure(path), length);
    ASSERT_EQ(warnings_.size(), warning.empty() ? 0U : 1U);
    for (const std::string& given : warnings_) EXPECT_NE(given.find(warning), std::string::npos);
    EXPECT_TRUE(read_rows(path, {0, length}) == rows_of(sample_, {0, length}));
    const Interval part = random_part(random_, length);
    EXPECT_TRUE(read_rows(path, part) == rows_of(sample_, part));
    EXPECT_TRUE(datasets::open_audio(datasets::Location(path))->seek(length - 1));
  }

  std::mt19937 random_ = seeded();
  FlacSample sample_ = random_flac(random_, {2, 16, 8000, 100, 100}, 2000);

 private:
  Folder folder_;
  std::size_t files_ = 0;
  std::vector<std::string> warnings_;
};

TEST_F(FlacReader, ReadsAndSeeksInEveryFormat) {
  for (int round = 0; round < 100; ++round) {
    const detail::FlacStream stream = random_stream(random_, 200);
    sample_ = random_flac(random_, stream, 1 + random_() % 1000);
    expect_samples(sample_.file(), sample_.length(), "");
  }
}

TEST_F(FlacReader, ShiftsFewerBitsUpToSixteen) {
  sample_ = random_flac(random_, {1, 12, 8000, 64, 64}, 100);
  const auto decoder = datasets::open_audio(datasets::Location(write(sample_.file())));
  ASSERT_TRUE(decoder->is_int16);
  EXPECT_EQ(decoder->flac->stream, sample_.stream);
  std::vector<std::int16_t> got(101);
  ASSERT_EQ(decoder->read(std::span(got)), 100U);
  for (std::size_t i = 0; i < 100; ++i) EXPECT_EQ(got[i], 16 * sample_.channels[0][i]);
}

TEST_F(FlacReader, TagsAreNoSamples) {
  using namespace std::string_literals;
  const std::string last_tag = "TAG" + std::string(125, 'x');
  expect_samples("ID3\3\0\0\0\0\0\2ab"s + sample_.file() + last_tag, 2000, "");
  sample_.claim(0);
  expect_samples(sample_.file() + last_tag, 2000, "");
}

TEST_F(FlacReader, AllWholeFramesAreReadIfTheCountIsOpenOrTooSmall) {
  for (const std::size_t claimed : {0U, 300U}) {
    sample_.claim(claimed);
    const std::string bytes = sample_.file();
    expect_samples(bytes, 2000, claimed == 0 ? "" : "longer than its header");
    expect_samples(bytes.substr(0, bytes.size() - 3), 1900, claimed == 0 ? "cut short" : "longer");
  }
}

TEST_F(FlacReader, FixedBlocksAreReadWhateverStreaminfoSaysOfThem) {
  for (const std::uint32_t least : {0U, 16U, 4096U}) {
    sample_.stream.least_block = least;
    sample_.stream.most_block = least == 0 ? 0 : 4096;
    sample_.claim(2000);
    expect_samples(sample_.file(), 2000, "");
  }
}

TEST_F(FlacReader, VariableBlocksAreReadWithoutTheirFlag) {
  sample_ = random_flac(random_, {1, 16, 8000, 16, 200}, 2000);
  for (std::size_t i = 0; i < sample_.frames.size(); ++i) {
    sample_.frames[i][1] = '\xf8';
    sample_.repair(i);
  }
  expect_samples(sample_.file(), 2000, "");
}

TEST_F(FlacReader, ADamagedOrLostFrameIsAnErrorAndTheOthersAreRead) {
  for (const std::size_t frame : {0U, 7U, 19U}) {
    const std::string sound = sample_.frames[frame];
    std::string flipped = sound;
    flipped.back() ^= 1;
    for (const std::string& bytes : {flipped, std::string(), std::string(sound.size(), '\0')}) {
      sample_.frames[frame] = bytes;
      const std::filesystem::path path = write(sample_.file());
      for (const Interval samples : {Interval{0, 2000}, Interval{100 * frame + 10, 10}}) {
        EXPECT_TRUE(refuses(Kind::invalid_data, {"in.flac", "damaged"}, [&] {
          measure(path);
          read_rows(path, samples);
        }));
      }
      if (frame == 7) {
        EXPECT_TRUE(read_rows(path, {800, 1200}) == rows_of(sample_, {800, 1200}));
      }
    }
    sample_.frames[frame] = sound;
  }
}

TEST_F(FlacReader, AChangeOfFormatIsRefused) {
  sample_.frames[3] = random_flac(random_, {1, 16, 8000, 100, 100}, 400).frames[3];
  EXPECT_TRUE(refuses(Kind::invalid_data, {"in.flac", "changes"},
                      [&] { read_rows(write(sample_.file()), {0, 2000}); }));
}

TEST_F(FlacReader, OneStreamAfterAnotherIsRefused) {
  const std::string first = sample_.file();
  for (const std::string& rest :
       {first, first + first, random_flac(random_, sample_.stream, 500).file(),
        random_flac(random_, sample_.stream, 3000).file(),
        random_flac(random_, {1, 8, 8000, 64, 64}, 2000).file()}) {
    const std::filesystem::path path = write(first + rest);
    EXPECT_TRUE(refuses(Kind::invalid_data, {"several streams"}, [&] { measure(path); }));
    EXPECT_TRUE(refuses(Kind::invalid_data, {"several"}, [&] { read_rows(path, {0, 2000}); }));
  }
}

TEST_F(FlacReader, DamagedMetadataIsRefusedOrDoesNoHarm) {
  const std::string sound = sample_.file();
  for (std::size_t at = 4; at < 26; ++at) {
    for (const char byte : {'\0', '\1', '\x7f', '\xff'}) {
      std::string bytes = sound;
      bytes[at] = byte;
      const std::filesystem::path path = write(bytes);
      try {
        const Interval all{0, measure(path)};
        const Rows rows = read_rows(path, all);
        EXPECT_TRUE(all.count == 2000 && rows == rows_of(sample_, all)) << at;
      } catch (const Error& error) {
        EXPECT_NE(std::string(error.what()).find("in.flac"), std::string::npos);
      }
    }
  }
}

}  // namespace
}  // namespace planeflow::test
