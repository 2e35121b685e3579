// What no run from outside can see: the order of sync and record, and which rank writes which page.

#include <numeric>
#include <set>

#include "cli/outputs/ledger.hpp"
#include "io/npy_header.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

class WatchedDisk final : public cli::Destination {
 public:
  void check_names(detail::IfExists /*if_exists*/) const override {}
  void create() override {}
  void publish(detail::IfExists /*if_exists*/) override {}
  [[nodiscard]] bool holds(std::size_t /*signal*/) const override { return true; }
  bool write(std::size_t, std::size_t, std::span<const std::byte>) override { return true; }
  void read(std::size_t, std::size_t, std::span<std::byte>) const override {}
  void sync() override { on_sync(); }

  std::function<void()> on_sync;
};

class Resume : public testing::Test {
 protected:
  void SetUp() override {
    workspace.lock("out");
    workspace.begin({});
  }

  Folder folder;
  cli::Workspace workspace{folder / "partial"};
  WatchedDisk disk;
  std::vector<std::size_t> chosen{0, 2, 3};
  detail::BindingSpec planes{.lengths = std::vector<std::size_t>{10, 10, 10}};
  std::array<std::byte, 30> bytes{};
};

TEST_F(Resume, APlaneIsRecordedOnlyWhenItIsWholeAndOnlyAfterASync) {
  std::atomic<int> syncs = 0;
  disk.on_sync = [&] {
    if (++syncs == 1) {
      EXPECT_FALSE(workspace.has_progress());
    }
  };
  cli::Ledger ledger(disk, workspace, chosen, planes);
  planes.open()->write(5, std::span(bytes).first(24));
  ledger.close();
  EXPECT_EQ(syncs, 1);
  EXPECT_EQ(workspace.read_done(4), (std::vector{false, false, true, false}));
}

TEST_F(Resume, NothingIsRecordedAfterASyncHasFailedEvenIfTheNextSucceeds) {
  std::atomic<int> syncs = 0;
  disk.on_sync = [&] {
    if (++syncs == 1) throw Error(Kind::io, "the disk has failed");
  };
  cli::Ledger ledger(disk, workspace, chosen, planes);
  planes.open()->write(0, std::span(bytes).first(10));
  while (syncs == 0) std::this_thread::yield();
  EXPECT_TRUE(refuses(Kind::io, {"the disk has failed"}, [&] {
    planes.open()->write(10, std::span(bytes).first(10));
    ledger.close();
  }));
  EXPECT_FALSE(workspace.has_progress());
}

TEST_F(Resume, ARecordOfFormatVersionOneIsRead) {
  const cli::Record record = cli::Record::parse(R"({"format_version": 1, "id": "0123abcd",
      "parameters": {"--db": ""}, "inputs": [{"path": "/data/a.wav", "bytes": 44, "modified_ns": 5}]})");
  EXPECT_EQ((cli::Record{"1", {{"--db", ""}}, {{"/data/a.wav", 44, 5}}}.difference_from(record)),
            "");
  EXPECT_EQ(cli::parse_runs("[[0,3],[5,9]]", 9), (cli::Runs{{0, 3}, {5, 9}}));
  EXPECT_THROW(cli::Record::parse(R"({"format_version": 2})"), std::invalid_argument);
}

TEST_F(Resume, NoPageOfTheArrayIsWrittenByTwoRanks) {
  constexpr std::size_t count = 40;
  constexpr std::size_t length = 50;
  const auto input = folder.write("in.npy", detail::make_npy_header({}, {count, length}) +
                                                std::string(count * length * 4, '\0'));
  const cli::Request request{.command = detail::transform_commands().back(),
                             .inputs = {input},
                             .output = folder / "out.npy"};
  const cli::Task task(request, {});
  const auto first = cli::one_array(task, workspace);
  first->create();
  const auto contents = [&] {
    return folder.read(workspace.planes().lexically_relative(folder / ""));
  };

  std::map<std::size_t, std::set<std::size_t>> writers{{0, {0}}};
  const auto noting = [&](std::size_t rank, const std::function<void()>& action) {
    const std::string before = contents();
    action();
    const std::string after = contents();
    for (std::size_t at = 0; at < after.size(); ++at) {
      if (at >= before.size() || after[at] != before[at]) writers[at / (64 * KiB)].insert(rank);
    }
  };
  const std::array<std::size_t, 6> edges{0, 1, 17, 18, 19, count};
  const std::vector plane(task.plane_bytes(0), std::byte{1});
  std::string leftovers;
  for (std::size_t rank = 0; rank + 1 < edges.size(); ++rank) {
    const auto own = cli::one_array(task, workspace);
    own->claim(edges.at(rank), edges.at(rank + 1), true);
    noting(rank, [&] {
      for (std::size_t signal = edges.at(rank); signal < edges.at(rank + 1); ++signal)
        own->write(signal, 0, plane);
    });
    leftovers += own->leftovers();
  }
  noting(0, [&] { first->write_leftovers(leftovers); });
  for (const auto& [page, ranks] : writers) EXPECT_EQ(ranks.size(), 1U) << "page " << page;
  EXPECT_TRUE(contents().ends_with(std::string(count * plane.size(), '\1')));
}

}  // namespace
}  // namespace planeflow::test
