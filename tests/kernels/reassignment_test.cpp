// The code that a GPU thread runs for a column of `synchrosqueeze`, run here on the host.

#include "synchrosqueeze/reassignment.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace planeflow::synchrosqueeze {
namespace {

TEST(Reassign, AColumnAtATimeGivesTheSumsOfTheHost) {
  constexpr std::size_t tiles = 2;
  constexpr std::size_t columns = 5;
  constexpr std::size_t pitch = 7;
  constexpr Interval kept{2, 4};
  const Rows rows{.first = 3, .density = -2, .begin = 2, .end = 6};
  const std::vector<Level> levels{{1, 0.1F}, {4, 2}};
  std::mt19937 random(1);
  std::uniform_real_distribution<float> number(-1, 1);
  for (const std::size_t count : {1, 7, 8, 9, 30}) {
    std::vector<Complex> w(tiles * count * columns);
    std::vector<Complex> d(w.size());
    for (std::size_t i = 0; i < w.size(); ++i) {
      w[i] = {number(random), number(random)};
      d[i] = {number(random), number(random)};
    }
    std::vector<Complex> found(tiles * kept.count * pitch, Complex{1, 2});
    std::vector<Complex> expected = found;
    const Reassign all{
        {kept, columns, pitch, found.data(), levels.data()}, rows, count, w.data(), d.data()};
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      for (std::size_t column = 0; column < columns; ++column) all(tile, column);
      const Sums own{kept, columns, pitch, &expected[tile * kept.count * pitch], &levels[tile]};
      const std::size_t first = tile * count * columns;
      Reassign{own, rows, count, &w[first], &d[first]}.on_host();
    }
    std::size_t changed = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_NEAR(found[i].re, expected[i].re, 1e-5) << count << " rows, sum " << i;
      EXPECT_NEAR(found[i].im, expected[i].im, 1e-5) << count << " rows, sum " << i;
      changed += expected[i].re != 1 ? 1 : 0;
    }
    EXPECT_GT(changed, 0) << count << " rows";
  }
}

}  // namespace
}  // namespace planeflow::synchrosqueeze
