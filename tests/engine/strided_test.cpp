#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstdint>

#include <planeflow/error.hpp>
#include <planeflow/strided.hpp>

namespace planeflow::test {
namespace {

template <class To, std::size_t count, class From>
std::array<To, count> converted(const SampleFormat& format, const From* from,
                                std::ptrdiff_t stride) {
  std::array<To, count> to{};
  SampleConverter(format, dtype_of<To>)(reinterpret_cast<const std::byte*>(from), stride,
                                        std::as_writable_bytes(std::span(to)));
  return to;
}

TEST(Strided, NumbersOfAnyOrderAndSpacingAreScaledWithoutRounding) {
  const std::array<std::uint32_t, 3> wide{0x8000'0001, 7, 0x7fff'fffe};
  EXPECT_EQ((converted<float, 2>({dtype_of<std::uint32_t>, false, 1, -0x1p31}, &wide[2], -8)),
            (std::array<float, 2>{-2, 1}));
  const std::array<std::int16_t, 2> swapped{0x0100, -257};
  const SampleFormat format{dtype_of<std::int16_t>, true};
  EXPECT_EQ((converted<double, 2>(format, swapped.data(), 2)), (std::array<double, 2>{1, -2}));
  EXPECT_EQ((converted<std::int16_t, 2>(format, swapped.data(), 2)),
            (std::array<std::int16_t, 2>{1, -2}));
  const std::array<std::complex<double>, 3> pairs{{{1, 2}, {0, 0}, {3, 4}}};
  EXPECT_EQ((converted<std::complex<float>, 2>({dtype_of<std::complex<double>>}, pairs.data(), 32)),
            (std::array<std::complex<float>, 2>{{{1, 2}, {3, 4}}}));
}

TEST(Strided, AConversionThatWouldLoseThePhaseOrTheFractionIsRefused) {
  EXPECT_THROW(SampleConverter({dtype_of<std::complex<float>>}, dtype_of<float>), Error);
  EXPECT_THROW(SampleConverter({dtype_of<float>}, dtype_of<std::int16_t>), Error);
}

TEST(Strided, ASourceGivesTheColumnsOfAnArrayAsItems) {
  const std::array<std::int8_t, 6> rows{1, -1, 2, -2, 3, -3};
  const auto source = strided_source(
      {{std::as_bytes(std::span(rows)).data(), dtype_of<std::int8_t>, false, {2, 3}, {1, 2}}},
      dtype_of<float>);
  std::array<float, 2> part{};
  source->read(1, 1, std::as_writable_bytes(std::span(part)));
  EXPECT_EQ(part, (std::array<float, 2>{-2, -3}));
  EXPECT_THROW(strided_source({{}}, dtype_of<float>), Error);
}

}  // namespace
}  // namespace planeflow::test
