// Eigen's arrays, and items that are small structs.

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "support/rig.hpp"

namespace planeflow::test {
namespace {

template <class Matrix>
Matrix counting(Eigen::Index rows, Eigen::Index columns) {
  Matrix matrix(rows, columns);
  std::iota(matrix.data(), matrix.data() + matrix.size(), 0.0F);
  return matrix;
}

void sum_each(const HostChunk& chunk, Items<const float> items, Items<float> sums) {
  for (std::size_t i = 0; i < chunk.count; ++i)
    sums.data()[i] = std::accumulate(items[i].begin(), items[i].end(), 0.0F);
}

const auto negated = elementwise([](float value) { return -value; });

TEST(EigenRanges, AMatrixHasItsColumnsAsItemsOrItsRowsIfItIsRowMajor) {
  Pipeline pipeline({.chunk_size = 64});
  const auto by_column = counting<Eigen::MatrixXf>(5, 37);
  Eigen::VectorXf sums(37);
  pipeline.run(sum_each, input(by_column, 5), output(sums));
  EXPECT_EQ(sums, by_column.colwise().sum().transpose());

  const auto by_row =
      counting<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>(37, 5);
  pipeline.run(sum_each, input(by_row, 5), output(sums));
  EXPECT_EQ(sums, by_row.rowwise().sum());
}

TEST(EigenRanges, ATemporaryMapOrBlockWithoutGapsBindsJustItsElements) {
  Pipeline pipeline({.chunk_size = 64});
  const std::vector<float> values{1, 2, 3, 4, 5, 6, 7, 8};
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(4, 5);
  pipeline.run(negated, input(Eigen::Map<const Eigen::MatrixXf>(values.data(), 4, 2)),
               output(matrix.middleCols(1, 2)));
  pipeline.run(negated, inout(matrix.col(4).tail(2)));
  EXPECT_EQ(
      std::vector(matrix.data(), matrix.data() + matrix.size()),
      (std::vector<float>{1, 1, 1, 1, -1, -2, -3, -4, -5, -6, -7, -8, 1, 1, 1, 1, 1, 1, -1, -1}));
}

TEST(EigenRanges, ABlockWithGapsIsAnErrorAndBindsByItsStrideInstead) {
  auto matrix = counting<Eigen::MatrixXf>(4, 5);
  const auto is_refused = [](auto view) {
    return refuses(Kind::invalid_argument, {"gaps", "stride"}, [&] { input(view); });
  };
  EXPECT_TRUE(is_refused(matrix.topRows(3)));
  EXPECT_TRUE(is_refused(matrix.row(1)));
  EXPECT_TRUE(is_refused(matrix.diagonal()));
  EXPECT_TRUE(is_refused(Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<2>>(matrix.data(), 10)));

  Eigen::MatrixXf expected = matrix;
  expected.topRows(3) *= -1;
  Pipeline().run(negated, inout(matrix.data(), 5, 3).stride(4, 5));
  EXPECT_EQ(matrix, expected);
}

TEST(EigenRanges, EachVectorOfAListIsAnItem) {
  Pipeline pipeline;
  std::vector<float> sums(2);
  const std::vector<Eigen::Vector3f> points{{1, 2, 3}, {4, 5, 6}};
  pipeline.run(sum_each, input(points), output(sums));
  EXPECT_EQ(sums, (std::vector<float>{6, 15}));

  const std::vector<Eigen::VectorXf> ragged{Eigen::VectorXf::Ones(4), Eigen::VectorXf::Ones(9)};
  pipeline.run(sum_each, input(ragged), output(sums));
  EXPECT_EQ(sums, (std::vector<float>{4, 9}));
}

PLANEFLOW_TEST_ON(SmallItems, Machine::host, Machine::simulated);

TEST_P(SmallItems, OfAStructArriveWhole) {
  struct Reading {
    std::uint8_t sensor;
    std::array<std::uint8_t, 6> bytes;
  };
  std::vector<Reading> readings(10'007);
  for (std::size_t i = 0; i < readings.size(); ++i)
    readings[i] = {std::uint8_t(i), {1, 2, 3, 4, 5, std::uint8_t(i / 256)}};

  Rig rig(GetParam(), {.chunk_size = 1000});
  std::vector<int> numbers(readings.size());
  rig->run(plain_stage<Items<const Reading>, Items<int>>([](const auto& chunk, auto in, auto out) {
             for (std::size_t i = 0; i < chunk.count; ++i)
               out.data()[i] = in.data()[i].bytes[5] * 256 + in.data()[i].sensor;
           }),
           input(readings), output(numbers));
  std::vector<int> expected(readings.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(numbers, expected);
}

TEST_P(SmallItems, OfArraysTravelAsOneRangeOfTheirElements) {
  Rig rig(GetParam(), {.chunk_size = 1000});
  std::vector<std::array<float, 3>> points(10'007, {1, 2, 3});
  const auto pinned = rig.pin(points.data(), points.size() * sizeof points[0]);
  const Report report = rig->run(plain_stage<Items<float>>([](const auto& chunk, auto items) {
                                   for (std::size_t i = 0; i < chunk.count; ++i)
                                     std::swap(items[i][0], items[i][2]);
                                 }),
                                 inout(points));
  EXPECT_EQ(points, decltype(points)(10'007, {3, 2, 1}));
  EXPECT_EQ(report.modes.at(0),
            GetParam() == Machine::host ? Report::Mode::in_place : Report::Mode::pinned);
}

}  // namespace
}  // namespace planeflow::test
