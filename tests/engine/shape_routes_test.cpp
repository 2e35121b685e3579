// How columns and residents travel, and which uses of them and of `per` are refused.

#include <array>
#include <atomic>

#include "support/matrix.hpp"

namespace planeflow::test {
namespace {

constexpr auto idle_stage = [](const CudaChunk& /*chunk*/, auto... /*arguments*/) {};

TEST(ShapeRoutes, PinnedColumnsCrossInOneCopyForEachChunkAndThoseOnTheGpuInNone) {
  for (const auto& [memory, mode, copies] :
       {std::tuple{Matrix::Memory::pinned, Report::Mode::pinned, 4U},
        {Matrix::Memory::device, Report::Mode::in_place, 0U}}) {
    Rig rig(Machine::simulated);
    Matrix in(rig, memory, Matrix::Rows::strided, 50, 4096, 0);
    Matrix out(rig, memory, Matrix::Rows::packed, 50, 4096, 0);
    const Report report =
        rig->run({.max_items = 1024}, idle_stage, columns(in.input()), columns(out.output()));
    EXPECT_EQ(report.modes, std::vector(2, mode));
    EXPECT_EQ(rig.device().tally().uploads, copies);
    EXPECT_EQ(rig.device().tally().downloads, copies);

    // Only the first and the last chunk of device memory need a copy for their edge.
    rig->run({.max_items = 1024}, idle_stage, columns(in.input()).halo(9, 9));
    EXPECT_EQ(rig.device().tally().uploads, copies == 0 ? 2U : 8U);
  }
}

TEST(ShapeRoutes, ManyPinnedRowsGetWiderChunksInALongJobAlone) {
  const auto chunks_of = [](std::size_t rows, std::size_t largest_short_job) {
    Rig rig(Machine::simulated, {}, {{}}, {.largest_untimed_job = largest_short_job});
    HostArray<char> matrix(32 * MiB);
    const auto pin = rig.pin(matrix.data(), matrix.size());
    return rig->run({.time_steps = false}, idle_stage, columns(matrix, rows)).chunks;
  };
  EXPECT_LT(chunks_of(2048, MiB), chunks_of(16, MiB) / 2);
  EXPECT_GT(chunks_of(2048, GiB), chunks_of(16, GiB) / 2);
}

TEST(ShapeRoutes, TheItemsOfAResidentAreOneChunkWithoutACopy) {
  Rig rig(Machine::simulated);
  const auto resident = rig->resident(std::vector<char>(20 * MiB));
  const Tally before = rig.device().tally();
  const Report report = rig->run(idle_stage, input(resident, 16));
  EXPECT_EQ(report.chunks, 1U);
  EXPECT_EQ(report.items, 20 * MiB / 16);
  EXPECT_EQ(report.modes, std::vector{Report::Mode::resident});
  EXPECT_EQ(rig.device().tally().uploads, before.uploads);
  EXPECT_EQ(rig.device().tally().device_bytes, before.device_bytes);
}

TEST(ShapeRoutes, APassOverAResidentIntoASmallResultWaitsForNoCallback) {
  Rig rig(Machine::simulated);
  const auto resident = rig->resident(std::vector<char>(20 * MiB));
  std::vector<int> sums(1000);
  const std::size_t before = rig.device().tally().callbacks_asked_for;
  rig->run(idle_stage, input(resident), accumulate(sums));
  EXPECT_EQ(rig.device().tally().callbacks_asked_for, before);
}

TEST(ShapeRoutes, EachGpuTakesChunksOfItsOwnCopyOfAResident) {
  Rig rig(Machine::simulated, {}, {{}, {}});
  const auto resident = rig->resident(std::vector<int>(10'000));
  std::array<std::atomic<int>, 2> chunks{};
  const auto stage = [&](const CudaChunk& chunk, Items<const int> items, Span<const int> all) {
    ++chunks.at(std::size_t(chunk.device));
    for (const int* data : {items.data(), all.data()})
      EXPECT_EQ(rig.device().locate(detail::as_bytes(data), 1).device, chunk.device);
  };
  rig->run({.max_items = 10}, stage, input(resident), resident);
  for (const auto& each : chunks) EXPECT_GT(each, 0);
}

TEST(ShapeRoutes, TheColumnsOfARangeMayGetTheirRoleLast) {
  Rig rig(Machine::simulated, {.chunk_size = 1});
  const std::vector<int> x{1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<int> y(4);
  std::vector<std::vector<int>> z(2, std::vector(4, 10));
  const auto stage = plain_stage<Columns<const int>, Columns<int>, Columns<int>>(
      [](auto& /*chunk*/, auto in, auto sums, auto totals) {
        for (std::size_t row = 0; row < in.rows(); ++row) {
          sums(row, 0) = in(row, -1) + in(row, 1);
          for (const int column : {0, 1}) totals(row, column) += in(row, column);
        }
      });
  rig->run(stage, input(columns(x, 2)).halo(1, 0), output(columns(y, 2)).per(2), inout(columns(z)));
  EXPECT_EQ(y, (std::vector{2, 6, 6, 14}));
  EXPECT_EQ(z, (std::vector<std::vector<int>>{{11, 12, 13, 14}, {15, 16, 17, 18}}));
}

class ShapeMisuse : public testing::Test {
 protected:
  static testing::AssertionResult refused(const std::vector<std::string>& parts,
                                          const std::function<void()>& action) {
    return refuses(Kind::invalid_argument, parts, action);
  }
  template <class... Bindings>
  testing::AssertionResult job_refused(const std::vector<std::string>& parts,
                                       Bindings... bindings) {
    return refused(parts, [&] { rig->run(options, idle_stage, bindings...); });
  }

  Rig rig{Machine::simulated};
  JobOptions options;
  std::vector<int> a = std::vector<int>(12);
  std::vector<int> b = std::vector<int>(4);
};

TEST_F(ShapeMisuse, APerMustSuitTheCountsAndTheChunks) {
  EXPECT_TRUE(
      job_refused({"binding 2 (output) has 4 items", "makes 2, or 3"}, input(a), output(b).per(5)));
  EXPECT_TRUE(job_refused({"per(0)"}, input(a), output(b).per(0)));
  EXPECT_TRUE(job_refused({"only an output"}, output(a), input(b).per(3)));
  EXPECT_TRUE(job_refused({"without a per"}, output(b).per(3)));
  const auto stream = produce_until<int>(1, [](auto, auto) { return 0UL; });
  EXPECT_TRUE(job_refused({"fixed number"}, stream, output(b).per(3)));
  options = {.max_items = 5, .multiple_of = 2};
  EXPECT_TRUE(job_refused({"at least 6", "max_items is 5"}, input(a), output(b).per(3)));
  options = {.barriers = {3, 4}};
  EXPECT_TRUE(job_refused({"item 4", "split"}, input(a), output(b).per(3)));
}

TEST_F(ShapeMisuse, ColumnsNeedEqualRowsOfAPlainBinding) {
  const std::vector<std::vector<int>> ragged{{1}, {2, 3}};
  EXPECT_TRUE(refused({"number of rows"}, [&] { columns(a); }));
  EXPECT_TRUE(refused({"0 rows"}, [&] { columns(a, 0); }));
  EXPECT_TRUE(refused({"5 equal rows", "12 elements"}, [&] { columns(a, 5); }));
  EXPECT_TRUE(refused({"4 rows", "3 items"}, [&] { columns(input(a, 4), 4); }));
  EXPECT_TRUE(refused({"equal length"}, [&] { columns(ragged); }));
  EXPECT_TRUE(refused({"comes last"}, [&] { columns(input(a, 4).halo(1, 0)); }));
  EXPECT_TRUE(refused({"plain"}, [&] { columns(windows(a, 4, 2)); }));
  EXPECT_TRUE(job_refused({"in columns", "stride"}, columns(a, 3).stride(5, 2)));
  EXPECT_TRUE(job_refused({"halo"}, columns(output(a), 3).halo(1, 0)));
  EXPECT_TRUE(job_refused({"overlaps"}, columns(a, 3), columns(output(a), 3)));
  EXPECT_TRUE(job_refused({"cut up again"}, columns(columns(a, 3))));
}

TEST_F(ShapeMisuse, ColumnsAndGroupsCannotPassForPlainItems) {
  const auto same = elementwise([](int value) { return value; });
  EXPECT_TRUE(refused({"elementwise"}, [&] { rig->run(same, input(a), output(b).per(3)); }));
  const AnyBinding any = columns(a, 3);
  EXPECT_TRUE(refused({"columns"}, [&] { static_cast<void>(any.as<const int>()); }));
  EXPECT_TRUE(refused({"source"}, [&] { static_cast<void>(any.source()); }));
  const auto as_items = [](const HostChunk& /*chunk*/, AnyItems items) {
    EXPECT_EQ(items.columns<const int>().rows(), 3U);
    static_cast<void>(items.as<const int>());
  };
  EXPECT_TRUE(refused({"columns<T>()"}, [&] { rig->run(as_items, any); }));
}

TEST_F(ShapeMisuse, AResidentOrAConstantMustHoldItsItems) {
  EXPECT_TRUE(job_refused({"resident", "12 elements", "5"}, input(rig->resident(a), 5)));
  EXPECT_TRUE(
      job_refused({"another pipeline"}, columns(input(Rig(Machine::host)->resident(a)), 3)));
  EXPECT_TRUE(
      job_refused({"constant", "needs 14 elements"}, input(b), constant(a, 2).stride(4, 4)));
  EXPECT_TRUE(job_refused({"constant", "needs 13 elements"}, input(b), constant(a).stride(4, 4)));
}

}  // namespace
}  // namespace planeflow::test
