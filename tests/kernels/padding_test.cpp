// Crops and padded batches, as C++ asks for them. The Python package's tests compare their values
// for many chains.

#include <numeric>

#include <planeflow/padding.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

TEST(Crops, AreReadFromTheirStartsAndPaddedToOneWidth) {
  std::vector<float> samples(12);
  std::iota(samples.begin(), samples.end(), 1.0F);
  const Plan all(Chain(), Lengths(std::vector<std::size_t>{10, 2}), {.crop = 3});
  EXPECT_EQ(all.cropped_off(0), 7U);
  const Plan batch = all.only({0, 1, 0}, {7, 0, 1}).only({1, 0, 2});
  EXPECT_EQ(batch.origin(1).start, 7U);

  Pipeline pipeline(Config{.backend = Backend::host});
  std::vector<float> packed(8);
  generate(pipeline, batch, input(samples), packed);
  std::vector<float> padded(12, -1);
  std::vector<std::int64_t> lengths(3);
  pad_planes(
      batch,
      {.packed = packed.data(), .padded = padded.data(), .columns = 4, .lengths = lengths.data()});
  EXPECT_EQ(padded, (std::vector<float>{11, 12, 0, 0, 8, 9, 10, 0, 2, 3, 4, 0}));
  EXPECT_EQ(lengths, (std::vector<std::int64_t>{2, 3, 3}));
}

TEST(Crops, BeyondTheSignalAndPaddingThatIsTooNarrowAreRefused) {
  const Plan all(Recurrence{}, Lengths(std::vector<std::size_t>{10, 2}), {.crop = 3});
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"0 to 7"}, [&] { static_cast<void>(all.only({0}, {8})); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"2 starts"},
                      [&] { static_cast<void>(all.only({0}, {0, 0})); }));
  EXPECT_TRUE(
      refuses(Kind::invalid_argument, {"3 columns"}, [&] { pad_planes(all, {.columns = 2}); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"rows"}, [&] { pad_planes(all, {.columns = 3}); }));
}

}  // namespace
}  // namespace planeflow::test
