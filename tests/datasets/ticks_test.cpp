#include <gtest/gtest.h>

#include <planeflow/ticks.hpp>

#include <cmath>

namespace planeflow::datasets {
namespace {

using Texts = std::vector<std::string>;

Texts texts_of(const std::vector<Tick>& ticks) {
  Texts texts;
  for (const Tick& tick : ticks) texts.push_back(tick.text);
  return texts;
}

TEST(Ticks, AreRoundNumbersAtTheirOwnPlaces) {
  const auto ticks = round_ticks({.first = 0, .step = 22'050.0 / 1024}, 1025, 5);
  EXPECT_EQ(texts_of(ticks), (Texts{"0", "5000", "10000", "15000", "20000"}));
  EXPECT_NEAR(ticks[1].index, 5000 / 22'050.0 * 1024, 1e-9);
  EXPECT_EQ(texts_of(round_ticks({.first = -0.31, .step = 0.01}, 63, 4)),
            (Texts{"-0.2", "0", "0.2"}));
  EXPECT_EQ(texts_of(round_ticks({.first = 100'012'345, .step = 100}, 300, 4)),
            (Texts{"100020000", "100030000", "100040000"}));
}

TEST(Ticks, SpreadOverOctavesInEitherDirection) {
  for (const bool falls : {false, true}) {
    Axis axis;
    for (int row = 0; row <= 100; ++row)
      axis.positions.push_back(7 * std::exp2(0.1 * (falls ? 100 - row : row)));
    const auto ticks = round_ticks(axis, 101, 5);
    ASSERT_EQ(ticks.size(), 5U);
    for (std::size_t i = 0; i < ticks.size(); ++i) {
      EXPECT_EQ(ticks[i].text.find_first_not_of('0', 1), std::string::npos) << ticks[i].text;
      const double row = 10 * std::log2(std::stod(ticks[i].text) / 7);
      EXPECT_NEAR(ticks[i].index, falls ? 100 - row : row, 0.02);
      EXPECT_NEAR(ticks[i].index, 10 + 20 * double(i), 6.01);
    }
  }
}

TEST(Ticks, NameTheRowsThemselvesWhereNoNumberHasAPlace) {
  EXPECT_EQ(texts_of(round_ticks({.first = 3.5, .step = 0}, 256, 5)), Texts{"3.5"});
  EXPECT_EQ(texts_of(round_ticks({.positions = {440, 55, 110}}, 3, 5)),
            (Texts{"440", "55", "110"}));
}

}  // namespace
}  // namespace planeflow::datasets
