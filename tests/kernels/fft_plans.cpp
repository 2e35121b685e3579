// How often cuFFT's plans are made. The linker sends the calls through here.

#include <cufft.h>

#include <atomic>

#include <planeflow/cwt.hpp>

#include "kernels/planes.hpp"

namespace {

std::atomic<int> plans_made;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

decltype(cufftCreate) __real_cufftCreate;

cufftResult __wrap_cufftCreate(cufftHandle* handle) {
  ++plans_made;
  return __real_cufftCreate(handle);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(FftPlans, Machine::gpu);

TEST_P(FftPlans, UnequalLengthsMakeEachPlanOnce) {
  Rig rig(GetParam(), {.streams = 1, .chunk_size = MiB, .host_threads = 1});
  std::vector<std::vector<float>> signals;
  for (std::size_t i = 0; i < 1000; ++i) {
    signals.emplace_back(1 + pattern(0, i) % (std::size_t{8} << (i / 7 % 11)));
  }
  // Of short signals, cuFFT takes only the rows with the longest filters.
  const Chain chain = Cwt{.frequencies = {{1e-3, 3e-3, 0.1}}};
  std::size_t total = 0;
  for (const auto& signal : signals) total += chain.shape(signal.size()).size();
  std::vector<float> planes(total);
  plans_made = 0;
  generate(*rig, chain, input(signals), planes);
  const int at_first = plans_made;
  RecordProperty("plans", at_first);
  EXPECT_GT(at_first, 0);
  EXPECT_LT(at_first, 400);
  generate(*rig, chain, input(signals), planes);
  EXPECT_EQ(plans_made, at_first);
}

}  // namespace
}  // namespace planeflow::test
