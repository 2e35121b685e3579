// Which finished planes a later run keeps.

#include <numeric>
#include <random>

#include <planeflow/detail/migration.hpp>
#include <planeflow/gaf.hpp>
#include <planeflow/scalogram.hpp>
#include <planeflow/steps.hpp>

#include "resume/carry_over.hpp"
#include "resume/parameters.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

using datasets::Record;

TEST(CarryOver, EveryFinishedPlaneOfAnUnchangedFileEndsUnderItsNewNumber) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<Record::Input> earlier;
    std::vector<Record::Input> now;
    datasets::Runs done;
    // Each place holds the earlier number of its plane.
    std::map<std::size_t, std::size_t> expected;
    std::size_t from = 0;
    std::size_t to = 0;
    for (int file = 0; file < 6; ++file) {
      const std::size_t planes = random() % 4;
      const bool stays = random() % 3 > 0;
      earlier.push_back({std::to_string(file), {1, 1}, planes});
      for (std::size_t i = 0; i < planes; ++i, ++from) {
        if (random() % 4 == 0) continue;
        done.emplace_back(from, from + 1);
        if (stays) expected[to + i] = from;
      }
      if (!stays && random() % 2 == 0) continue;
      now.push_back(stays ? earlier.back()
                          : Record::Input{earlier.back().path, {1, 2}, random() % 7});
      to += *now.back().planes;
    }
    const auto carried = carry_over(earlier, datasets::merged(done), now);
    std::vector<std::size_t> places(40);
    std::iota(places.begin(), places.end(), 0);
    for_each_moved(carried.kept, [&](std::size_t a, std::size_t b) { places[b] = places[a]; });
    std::map<std::size_t, std::size_t> kept;
    for (const datasets::Move& move : carried.kept) {
      for (std::size_t i = move.to; i < move.to + move.count; ++i) kept[i] = places[i];
    }
    ASSERT_EQ(kept, expected) << "round " << round;
    ASSERT_EQ(carried.dropped, done.size() - expected.size());
    ASSERT_EQ(carried.same_inputs, earlier == now);
  }
}

TEST(CarryOver, OfVersionOneKeepsThePlanesBeforeTheFirstChangedFile) {
  const Record earlier = Record::parse(R"({"format_version": 1, "id": "ab", "parameters": {},
      "inputs": [{"path": "/a", "bytes": 4, "modified_ns": 5}, {"path": "/b", "bytes": 4,
      "modified_ns": 5}, {"path": "/c", "bytes": 4, "modified_ns": 5}]})");
  const auto carried = carry_over(earlier.inputs, {{0, 7}}, {{"/a", {4, 5}, 3}, {"/c", {4, 5}, 3}});
  ASSERT_EQ(carried.kept.size(), 1U);
  EXPECT_EQ(carried.kept[0].count, 3U);
  EXPECT_EQ(carried.dropped, 4U);
  EXPECT_EQ(carried.reason, "/b is no longer an input");
}

class Parameters : public testing::Test {
 protected:
  Record record(const Chain& chain) const {
    return record_of(datasets::Planes(chain, catalog, datasets::Outputs()));
  }
  std::string change(const Record& earlier, const Chain& chain) const {
    const bool migrates = earlier.version < 3;
    const datasets::Planes planes(migrates ? detail::with_defaults_of_format_1(chain) : chain,
                                  catalog, datasets::Outputs(), {.before_migration = chain});
    return changed_parameter(earlier, record_of(planes), planes);
  }

  Folder folder;
  std::shared_ptr<const datasets::Catalog> catalog = std::make_shared<datasets::Catalog>(
      datasets::Inputs{{folder.write("in.txt", "1\n3\n2\n5\n")}}, Config());
};

TEST_F(Parameters, OfVersionOneCountByTheirMeaningNotTheirSpelling) {
  const Record typed{.parameters = {{"the transform", "scalogram"},
                                    {"--scales", "2.0, 4"},
                                    {"--length", "03"},
                                    {"--dtype", "float32"},
                                    {"--skip-columns", "0"}},
                     .version = 1};
  EXPECT_EQ(change(typed, FixLength{3} | Scalogram{{2, 4}}), "");
  EXPECT_EQ(change(typed, FixLength{3} | Scalogram{{2, 5}}), "--scales was 2,4, and is now 2,5");
  EXPECT_EQ(change(typed, FixLength{3} | Scalogram{{2, 4}, "morl"}),
            "--wavelet was cmor1.5-1.0, and is now morl");
  EXPECT_EQ(change(typed, Scalogram{{2, 4}}), "--length was 03, and is now not given");
  EXPECT_EQ(change(typed, Gaf{}), "the chain was length | scalogram, and is now gaf");
}

TEST_F(Parameters, OfEveryStepAndTheirOrderDecideThePlanes) {
  const Record earlier = record(Gaf{} | Resize{2, 3} | Range{0, 1});
  EXPECT_EQ(change(earlier, Gaf{} | Resize{2, 3} | Range{0, 1}), "");
  for (const Chain& other :
       {Gaf{} | Resize{3, 2} | Range{0, 1}, Gaf{} | Resize{2, 4} | Range{0, 1},
        Gaf{} | Range{0, 1} | Resize{2, 3}, Standardize{} | Gaf{} | Resize{2, 3} | Range{0, 1}})
    EXPECT_NE(change(earlier, other), "") << other.recipe();
}

}  // namespace
}  // namespace planeflow::test
