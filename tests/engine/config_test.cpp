#include "support/rig.hpp"

namespace planeflow::test {
namespace {

class ConfigFile : public testing::Test {
 protected:
  Config load(const std::string& text) { return Config::load(folder.write("my.toml", text)); }
  testing::AssertionResult refused(const std::string& text, const std::vector<std::string>& parts) {
    return refuses(Kind::invalid_config, parts, [&] { load(text); });
  }

  Folder folder;
};

TEST_F(ConfigFile, TheShippedExampleAndAnEmptyFileGiveTheDefaults) {
  EXPECT_EQ(Config::load("apps/examples/planeflow.toml"), Config());
  EXPECT_EQ(load(""), Config());
}

TEST_F(ConfigFile, EveryFieldSurvivesSavingAndLoading) {
  for (const Config& config :
       {Config{Backend::cuda,
               {1, 0, 0},
               3,
               12'345,
               1500'000'000,
               4 * GiB,
               7,
               Transfer::zero_copy,
               true},
        Config{.backend = Backend::host, .devices = {Config::all_devices}}, Config()}) {
    config.save(folder / "saved.toml");
    EXPECT_EQ(Config::load(folder / "saved.toml"), config);
  }
}

TEST_F(ConfigFile, SizesReadAsPeopleTypeThem) {
  for (const auto& [text, bytes] :
       std::vector<std::pair<std::string, std::size_t>>{{"'16 MiB'", 16 * MiB},
                                                        {"'16MiB'", 16 * MiB},
                                                        {"'16mib'", 16 * MiB},
                                                        {"'16mb'", 16'000'000},
                                                        {"'1.5 GB'", 1'500'000'000},
                                                        {"16777216", 16 * MiB},
                                                        {"'16777216'", 16 * MiB},
                                                        {"16_000_000", 16'000'000},
                                                        {"16e6", 16'000'000},
                                                        {"' 0.5 KiB '", 512}}) {
    EXPECT_EQ(load("chunk_size = " + text).chunk_size, bytes) << text;
  }
}

TEST_F(ConfigFile, AByteOrderMarkAndCrlfAreFine) {
  EXPECT_EQ(load("\xef\xbb\xbfstreams = 3\r\n\r\n# note\r\ntransfer = \"staged\"\r\n"),
            (Config{.streams = 3, .transfer = Transfer::staged}));
}

TEST_F(ConfigFile, WordsMayHaveAnyLetterCase) {
  EXPECT_EQ(load("backend = 'CUDA'\nstreams = 'Auto'\ntransfer = 'Zero-Copy'"),
            (Config{.backend = Backend::cuda, .transfer = Transfer::zero_copy}));
}

TEST_F(ConfigFile, AMistakeIsRefusedWithFileLineKeyAndWhatIsAllowed) {
  EXPECT_TRUE(refused("\nstream = 2", {"my.toml:2", "\"stream\"", "streams, chunk_size"}));
  EXPECT_TRUE(refused("[planeflow]\nstreams = 2", {"my.toml:1", "unknown table"}));
  EXPECT_TRUE(refused("streams = 0", {"my.toml:1", "streams", "1 to 32"}));
  EXPECT_TRUE(refused("streams = 2.5", {"my.toml:1", "streams", "floating-point"}));
  EXPECT_TRUE(refused("backend = 'gpu'", {"backend", "auto, cuda or host"}));
  EXPECT_TRUE(refused("profile = 'yes'", {"profile", "true or false"}));
  EXPECT_TRUE(refused("devices = [0, -1]", {"devices", "device numbers"}));
  EXPECT_TRUE(refused("pinned_budget = 256", {"pinned_budget", "at least 8 KiB"}));
  EXPECT_TRUE(refused("#\nchunk_size = 16 MiB", {"my.toml:2", "chunk_size = 16 MiB", "in quotes"}));
  for (const char* size : {"'1,5 GB'", "'16 M'", "'-1'", "0", "'nan'", "'1e30 GB'", "''", "1.5"}) {
    EXPECT_TRUE(refused(std::string("chunk_size = ") + size, {"chunk_size", "such as 16 MiB"}))
        << size;
  }
}

TEST_F(ConfigFile, AFileThatCannotBeReadOrIsTooLargeIsNamed) {
  EXPECT_TRUE(refuses(Kind::io, {"absent.toml", "No such file"},
                      [&] { Config::load(folder / "absent.toml"); }));
  EXPECT_TRUE(refuses(Kind::io, {"my.toml", "1 MiB"}, [&] { load(std::string(MiB + 1, '#')); }));
}

TEST_F(ConfigFile, AnImpossibleStructIsRefusedByItsField) {
  EXPECT_TRUE(refuses(Kind::invalid_config, {"Config::streams"}, [] { Pipeline({.streams = 0}); }));
  EXPECT_TRUE(refuses(Kind::invalid_config, {"Config::host_threads"},
                      [&] { Config{.host_threads = 0}.save(folder / "bad.toml"); }));
  EXPECT_TRUE(folder.files().empty());
}

}  // namespace
}  // namespace planeflow::test
