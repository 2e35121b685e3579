// What no run from outside can see: the order of sync and record, and which rank writes which page.

#include <atomic>
#include <map>
#include <set>

#include <planeflow/detail/npy_header.hpp>
#include <planeflow/recurrence.hpp>

#include "resume/ledger.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

class WatchedDisk final : public datasets::Writer {
 public:
  [[nodiscard]] std::size_t file_count() const override { return 0; }
  [[nodiscard]] datasets::OutputFile file(std::size_t) const override { return {}; }
  [[nodiscard]] bool has_file(std::size_t) const override { return false; }
  void make_room() override {}
  [[nodiscard]] bool holds(std::size_t, std::size_t) const override { return true; }
  void keep_only(const std::vector<datasets::Move>&) override {}
  void read(std::size_t, std::size_t, std::span<std::byte>) const override {}
  void claim(std::size_t, std::size_t, bool) override {}
  bool write(std::size_t plane, std::size_t, std::span<const std::byte>) override {
    return plane != plane_with_leftovers;
  }
  void sync(std::span<const std::size_t>) override { on_sync(); }

  std::size_t plane_with_leftovers = 5;
  std::function<void()> on_sync;
};

class Resume : public testing::Test {
 protected:
  void SetUp() override {
    workspace.lock("out");
    workspace.begin({});
  }

  Folder folder;
  datasets::Workspace workspace{folder / "partial"};
  WatchedDisk disk;
  std::vector<std::size_t> chosen{0, 2, 3, 5};
  std::array<std::byte, 10> bytes{};
};

TEST_F(Resume, APlaneIsRecordedOnlyWhenItIsWholeAndOnlyAfterASync) {
  std::atomic<int> syncs = 0;
  disk.on_sync = [&] {
    if (++syncs == 1) {
      EXPECT_FALSE(workspace.has_progress());
    }
  };
  datasets::Ledger ledger(disk, workspace, chosen, dtype_of<std::uint8_t>, Lengths(4, 10),
                          Lengths(4, 1));
  ledger.write(0, 5, std::span(bytes).first(5));
  ledger.write(1, 4, std::span(bytes).first(6));
  ledger.write(2, 0, std::span(bytes).first(9));
  ledger.write(3, 0, bytes);
  ledger.write(1, 0, std::span(bytes).first(4));
  ledger.close();
  EXPECT_EQ(syncs, 1);
  EXPECT_EQ(workspace.read_done(), (datasets::Runs{{2, 3}}));
}

TEST_F(Resume, NothingIsRecordedAfterASyncHasFailedEvenIfTheNextSucceeds) {
  std::atomic<int> syncs = 0;
  disk.on_sync = [&] {
    if (++syncs == 1) throw Error(Kind::io, "the disk has failed");
  };
  datasets::Ledger ledger(disk, workspace, chosen, dtype_of<std::uint8_t>, Lengths(4, 10),
                          Lengths(4, 1));
  ledger.write(0, 0, bytes);
  while (syncs == 0) std::this_thread::yield();
  EXPECT_TRUE(refuses(Kind::io, {"the disk has failed"}, [&] {
    ledger.write(1, 0, bytes);
    ledger.close();
  }));
  EXPECT_FALSE(workspace.has_progress());
}

TEST_F(Resume, NoPageOfTheArrayIsWrittenByTwoRanks) {
  constexpr std::size_t count = 40;
  constexpr std::size_t length = 50;
  const auto input = folder.write("in.npy", detail::make_npy_header({}, {count, length}) +
                                                std::string(count * length * 4, '\0'));
  const datasets::Planes planes(
      Recurrence{}, std::make_shared<datasets::Catalog>(datasets::Inputs{{input}}, Config()),
      datasets::Outputs());
  const auto first = one_array(planes, workspace, "out.npy");
  first->make_room();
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
  const std::vector plane(planes.bytes(0), std::byte{1});
  std::string leftovers;
  for (std::size_t rank = 0; rank + 1 < edges.size(); ++rank) {
    const auto own = one_array(planes, workspace, "out.npy");
    own->claim(edges.at(rank), edges.at(rank + 1), true);
    noting(rank, [&] {
      for (std::size_t signal = edges.at(rank); signal < edges.at(rank + 1); ++signal)
        own->write(signal, 0, plane);
    });
    leftovers += own->leftovers();
  }
  noting(0, [&] { first->write_leftovers({leftovers}); });
  for (const auto& [page, ranks] : writers) EXPECT_EQ(ranks.size(), 1U) << "page " << page;
  EXPECT_TRUE(contents().ends_with(std::string(count * plane.size(), '\1')));
}

}  // namespace
}  // namespace planeflow::test
