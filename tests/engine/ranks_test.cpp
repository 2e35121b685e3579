#include "ranks/team.hpp"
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

TEST(Ranks, OfOneMachineGetDifferentGpusAndTheirShareOfTheThreads) {
  const auto devices = [](const std::vector<int>& asked, std::size_t rank, std::size_t ranks) {
    return detail::config_for_rank({.devices = asked}, {rank, ranks, 1}, 4).devices;
  };
  EXPECT_EQ(devices({}, 1, 2), std::vector{1});
  EXPECT_EQ(devices({}, 5, 8), std::vector{1});
  EXPECT_EQ(devices({Config::all_devices}, 1, 2), (std::vector{1, 3}));
  EXPECT_EQ(devices({3, 2}, 1, 2), std::vector{2});
  EXPECT_EQ(detail::config_for_rank({}, {0, 2, 8}, 0), Config{.host_threads = 8});
  EXPECT_EQ(detail::config_for_rank({.host_threads = 3}, {0, 2, 8}, 0).host_threads, 3U);
}

}  // namespace
}  // namespace planeflow::test
