#include "ranks/shares.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

std::vector<std::size_t> edges(const std::vector<double>& costs, std::size_t ranks) {
  std::vector<std::size_t> all;
  for (std::size_t rank = 0; rank <= ranks; ++rank)
    all.push_back(detail::share_begin(costs, rank, ranks));
  return all;
}

TEST(Ranks, ShareTheItemsByTheirCost) {
  EXPECT_EQ(edges({1, 1, 1, 1, 1, 1}, 3), (std::vector<std::size_t>{0, 2, 4, 6}));
  EXPECT_EQ(edges({9, 1, 2, 3, 1, 2}, 2), (std::vector<std::size_t>{0, 1, 6}));
  EXPECT_EQ(edges({5}, 3), (std::vector<std::size_t>{0, 0, 1, 1}));
  EXPECT_EQ(edges({}, 2), (std::vector<std::size_t>{0, 0, 0}));
}

using Gpus = std::vector<std::vector<std::string>>;
using Devices = std::vector<std::vector<int>>;

Devices deal(const std::vector<int>& asked, const Gpus& visible) {
  Devices all;
  for (std::size_t rank = 0; rank < visible.size(); ++rank)
    all.push_back(detail::devices_for_rank(asked, visible, rank));
  return all;
}

TEST(Ranks, ThatSeeTheSameGpusGetDifferentOnes) {
  const std::vector<std::string> four{"a", "b", "c", "d"};
  EXPECT_EQ(deal({}, Gpus(2, four)), (Devices{{0}, {1}}));
  EXPECT_EQ(deal({}, Gpus(6, four)), (Devices{{0}, {1}, {2}, {3}, {0}, {1}}));
  EXPECT_EQ(deal({Config::all_devices}, Gpus(2, four)), (Devices{{0, 2}, {1, 3}}));
  EXPECT_EQ(deal({3, 2}, Gpus(2, four)), (Devices{{3}, {2}}));
  EXPECT_EQ(deal({0, 0}, Gpus(1, four)), (Devices{{0, 0}}));
  EXPECT_EQ(deal({7}, Gpus(1, four)), (Devices{{7}}));
  EXPECT_EQ(deal({}, Gpus(2)), Devices(2));
}

TEST(Ranks, ThatSeeDifferentGpusLeaveNoneIdle) {
  EXPECT_EQ(deal({Config::all_devices}, {{"a", "b"}, {"c", "d"}}), (Devices{{0, 1}, {0, 1}}));
  EXPECT_EQ(deal({}, {{"a", "b"}, {"b", "a"}}), (Devices{{0}, {0}}));
  EXPECT_EQ(deal({}, {{"a", "b"}, {"a"}, {}}), (Devices{{1}, {0}, {}}));
}

/// Four ranks that are all where this one is.
class Quadruplets final : public Ranks {
 public:
  [[nodiscard]] std::size_t size() const override { return 4; }
  std::vector<std::string> gather(const std::string& own) override { return {own, own, own, own}; }
};

TEST(Ranks, OnTheSameCoresShareThemUnlessTheConfigSetsTheThreads) {
  Quadruplets ranks;
  EXPECT_EQ(detail::config_for_rank({.backend = Backend::host}, ranks).host_threads,
            std::max<std::size_t>(usable_threads() / 4, 1));
  EXPECT_EQ(detail::config_for_rank({.host_threads = 3}, ranks).host_threads, 3U);
}

}  // namespace
}  // namespace planeflow::test
