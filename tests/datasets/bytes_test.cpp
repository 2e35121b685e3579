// Inputs that are no local files. tests/python/test_objects.py has real archives and stores.

#include <fmt/format.h>

#include <numeric>

#include <planeflow/detail/npy_header.hpp>

#include "fuzz.hpp"
#include "readers/bytes/objects.hpp"
#include "readers/bytes/tar_members.hpp"

namespace planeflow::test {
namespace {

datasets::Object object_of(const char* name, const std::string& bytes) {
  return {name, bytes_in(std::as_bytes(std::span(bytes)))};
}

std::string with_tar_checksum(std::string header) {
  header.resize(512);
  header.replace(148, 8, 8, ' ');
  const unsigned sum = std::accumulate(header.begin(), header.end(), 0U,
                                       [](unsigned all, unsigned char byte) { return all + byte; });
  return header.replace(148, 6, fmt::format("{:06o}", sum));
}

std::string tar_entry(std::string name, char type, std::string contents, const char* link = "") {
  name.resize(124);
  name += fmt::format("{:011o} {:20}{}{}", contents.size(), "", type, link);
  contents.resize((contents.size() + 511) / 512 * 512);
  return with_tar_checksum(name) + contents;
}

datasets::TarMembers members_of(const std::string& archive) {
  const auto table = std::make_shared<datasets::ObjectTable>(std::vector{object_of("a", archive)});
  return datasets::list_tar(datasets::OpenFile(datasets::Location("a", table)));
}

const std::string tar_end(1024, '\0');

TEST(Tar, LinksLaterMembersAndJoinedArchivesAreAsUnpackingGivesThem) {
  const auto members =
      members_of(tar_entry("a", '0', "old") + tar_entry("b", '1', "", "./a") +
                 tar_entry("c", '2', "", "a") + tar_end + tar_entry("a", '0', "newer") + tar_end);
  EXPECT_EQ(members.at("a").size, 5U);
  EXPECT_EQ(members.at("b").offset, 512U);
  EXPECT_FALSE(members.at("c").is_regular);
}

TEST(Tar, SizesMayStandInAPaxRecordOrInBase256) {
  std::string binary = tar_entry("b", '0', "1234567");
  binary.replace(124, 12, std::string("\x80\0\0\0\0\0\0\0\0\0\0\6", 12));
  binary.replace(0, 512, with_tar_checksum(binary));
  const auto members = members_of(tar_entry("x", 'x', "9 size=3\n") + tar_entry("a", '0', "12345") +
                                  binary + tar_end);
  EXPECT_EQ(members.at("a").size, 3U);
  EXPECT_EQ(members.at("b").size, 6U);
  EXPECT_THROW(members_of(tar_entry("a", 'S', "sparse") + tar_end), Error);
}

TEST(Fuzz, TarMembersLieWithinTheArchiveAndHaveNamesThatStayBelowIt) {
  const auto check = [](const std::string& archive) {
    for (const auto& [name, member] : members_of(archive)) {
      EXPECT_LE(member.size, archive.size());
      EXPECT_LE(member.offset, archive.size() - member.size);
      EXPECT_TRUE(name.is_relative() && !name.empty());
      EXPECT_EQ(std::ranges::count(name, ".."), 0);
    }
  };
  const std::string rest = tar_entry("b", '0', "12345") + tar_entry("c", '1', "", "b") + tar_end;
  fuzz<Error>({"19 path=/../a/./bc\n9 size=3\n14 linkpath=b\n"}, 3000,
              [&](const std::string& text) {
                check(tar_entry("x", 'x', text) + tar_entry("a", '0', "123") + rest);
                check(tar_entry("x", 'L', text) + tar_entry("a", '0', "123") + rest);
              });
  // The checksum is mended, or nearly every change would end there.
  fuzz<Error>({tar_entry("../a", '0', "1").substr(0, 160), tar_entry("a", 'L', "").substr(0, 160)},
              3000, [&](const std::string& header) { check(with_tar_checksum(header) + rest); });
}

TEST(Objects, AFolderOfThemIsReadInTheOrderOfItsPaths) {
  const auto npy = [](float value) {
    return detail::make_npy_header({}, {1}) + std::string(reinterpret_cast<char*>(&value), 4);
  };
  const std::string one = npy(1);
  const std::string two = npy(2);
  const datasets::Signals signals(
      {.paths = {"s3://bucket/in/"},
       .objects = {object_of("s3://bucket/in/b.npy", two), object_of("s3://bucket/in/a/x.npy", one),
                   object_of("s3://bucket/inner.npy", one)}});
  ASSERT_EQ(signals.size(), 2U);
  EXPECT_EQ(signals[0].name, "a/x");
  std::array<float, 2> samples{};
  signals.source()->read_items(0, 2, std::as_writable_bytes(std::span(samples)));
  EXPECT_EQ(samples, (std::array<float, 2>{1, 2}));
}

}  // namespace
}  // namespace planeflow::test
