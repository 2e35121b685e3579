// Misuse is an `Error` that says what is wrong, before any work starts.

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

class Misuse : public testing::Test {
 protected:
  template <class... Bindings>
  testing::AssertionResult refused(const std::vector<std::string>& parts, Bindings... bindings) {
    return refuses(Kind::invalid_argument, parts, [&] {
      rig->run(
          options, [](const CudaChunk&, auto...) { ADD_FAILURE() << "work has started"; },
          bindings...);
    });
  }

  Rig rig{Machine::simulated};
  JobOptions options;
  std::vector<int> a = std::vector<int>(12);
  std::vector<int> b = std::vector<int>(12);
};

TEST_F(Misuse, CountsAndLengthsMustAgree) {
  EXPECT_TRUE(refused({"binding 2 (output) has 4 items", "has 6"}, input(a, 2), output(b, 3)));
  EXPECT_TRUE(refused({"12 elements", "no multiple", "5"}, input(a, 5)));
  EXPECT_TRUE(refused({"item length of 0"}, input(a, 0)));
  EXPECT_TRUE(refused({"how many items"}, constant(a)));
  EXPECT_TRUE(refused({"null pointer"}, input(static_cast<const int*>(nullptr), 1, 1)));
  EXPECT_TRUE(refused({"2^60"}, input(a.data(), SIZE_MAX / 2, 4)));
}

TEST_F(Misuse, AnOutputMayOverlapNothing) {
  EXPECT_TRUE(refused({"overlaps", "inout"}, input(a, 2), output(a, 2)));
  EXPECT_TRUE(refused({"overlaps"}, output(a.data(), 6, 1), output(a.data() + 5, 6, 1)));
  EXPECT_TRUE(refused({"overlaps"}, constant(a), inout(a)));
  std::vector<std::span<int>> items{{a.data(), 4}, {a.data() + 3, 4}};
  EXPECT_TRUE(refused({"two items of binding 1"}, output(items)));
  EXPECT_TRUE(refused({"stride of 1", "overlap"}, output(a, 2).stride(1, 3)));
}

TEST_F(Misuse, InputsMayOverlapAndStridedBindingsMayInterleave) {
  a = {1, 0, 2, 0, 3, 0};
  rig->run(elementwise([](int x, int same) { return x + same; }), input(a, 1).stride(2, 3),
           input(a, 1).stride(2, 3), output(a.data() + 1, 3, 1).stride(2, 3));
  EXPECT_EQ(a, (std::vector{1, 2, 2, 4, 3, 6}));
}

TEST_F(Misuse, ModifiersMustSuitTheirBinding) {
  EXPECT_TRUE(refused({"(inout) has a halo"}, inout(a).halo(1, 0)));
  EXPECT_TRUE(refused({"(output) has a halo"}, output(a).halo(0, 1)));
  EXPECT_TRUE(refused({"in_order"}, input(a).in_order()));
  EXPECT_TRUE(refused({"needs 14 elements", "holds 12"}, input(a, 2).stride(4, 4)));
  EXPECT_TRUE(
      refused({"(produce) has a stride"}, produce<int>(3, 1, [](auto, auto) {}).stride(2, 3)));
}

TEST_F(Misuse, AStreamOfUnknownLengthHasNoCountAndNoFarEnd) {
  const auto stream = produce_until<int>(1, [](auto, auto) { return 0UL; });
  EXPECT_TRUE(refused({"binding 2 (output) has a fixed number"}, stream, output(a)));
  EXPECT_TRUE(refused({"only one produce_until"}, stream, stream));
  EXPECT_TRUE(refused({"only Edge::zeros"}, stream.halo(1, 1, Edge::reflect)));
  EXPECT_TRUE(refused({"both ends"}, produce<int>(3, 1, [](auto, auto) {}).halo(1, 0, Edge::wrap)));
  options.breaks = {3};
  EXPECT_TRUE(refused({"no breaks"}, stream));
}

TEST_F(Misuse, AResultMayNotBeAnotherBindingsMemory) {
  std::size_t count = 0;
  EXPECT_TRUE(refused({"(accumulate) overlaps"}, input(a), accumulate(a)));
  EXPECT_TRUE(refused({"(carry) overlaps"}, input(a), carry(a[3])));
  EXPECT_TRUE(refused({"(append) overlaps"}, input(a), append(a, count, 1)));
  EXPECT_TRUE(refused({"(append) overlaps"}, input(a), append(a)));
  EXPECT_TRUE(refused({"(append) overlaps"}, input(a), append(b), append(b)));
}

TEST_F(Misuse, OptionsMustAllowAChunk) {
  options.multiple_of = 0;
  EXPECT_TRUE(refused({"multiple_of"}, input(a)));
  options = {.breaks = {4, 2}};
  EXPECT_TRUE(refused({"ascending"}, input(a)));
  options = {.max_items = 3, .multiple_of = 4};
  EXPECT_TRUE(refused({"max_items is 3", "4"}, input(a)));
}

TEST_F(Misuse, AnotherPipelinesResidentIsNoBinding) {
  EXPECT_TRUE(refused({"another pipeline"}, input(a), Rig(Machine::host)->resident(b)));
}

TEST_F(Misuse, ElementwiseNeedsEqualLengths) {
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"equal lengths"}, [&] {
    rig->run(elementwise([](int x) { return x; }), input(a, 4), output(b.data(), 3, 2));
  }));
}

TEST_F(Misuse, AStageForTheOtherBackEndIsNeverSilentlySkipped) {
  const auto on_gpu = [](const CudaChunk&, Items<int>) {};
  const auto on_host = [](const HostChunk&, Items<int>) {};
  EXPECT_TRUE(refuses(Kind::no_device, {"only on a GPU", "backend is host"},
                      [&] { Rig(Machine::host)->run(on_gpu, output(a)); }));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"backend is cuda"}, [&] {
    Rig(Machine::simulated, {.backend = Backend::cuda})->run(on_host, output(a));
  }));
  EXPECT_TRUE(refuses(Kind::no_device, {"no GPU"},
                      [] { Rig(Machine::simulated, {.backend = Backend::cuda}, {}); }));
  const Report report = rig->run(on_host, output(a));
  EXPECT_EQ(report.backend, Backend::host);
  EXPECT_EQ(report.backend_reason, "the stage takes only a HostChunk");
}

TEST_F(Misuse, AMovedFromPipelineSaysSoAndTheNewOneWorks) {
  Pipeline moved = std::move(*rig);
  EXPECT_TRUE(refused({"moved from"}, input(a)));
  EXPECT_EQ(moved.run(elementwise([] { return 1; }), output(a)).items, 12U);
}

}  // namespace
}  // namespace planeflow::test
