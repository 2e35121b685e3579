// How often, and under which lock, FFT plans are made. The linker sends the calls through here.

#include <fftw3.h>

#if PLANEFLOW_HAS_CUDA
#include <cufft.h>
#endif

#include <atomic>
#include <chrono>
#include <thread>

#include "kernels/planes.hpp"

namespace {

std::atomic<int> plans_made;
std::atomic<int> in_planner;
std::atomic<bool> planners_met;

/// Stays long enough for another thread to come in, if nothing keeps it out.
struct InPlanner {
  InPlanner() {
    if (++in_planner > 1) planners_met = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  ~InPlanner() { --in_planner; }
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

decltype(fftwf_plan_dft_r2c_1d) __real_fftwf_plan_dft_r2c_1d;
decltype(fftwf_destroy_plan) __real_fftwf_destroy_plan;

fftwf_plan __wrap_fftwf_plan_dft_r2c_1d(int size, float* in, fftwf_complex* out, unsigned flags) {
  const InPlanner inside;
  ++plans_made;
  return __real_fftwf_plan_dft_r2c_1d(size, in, out, flags);
}

void __wrap_fftwf_destroy_plan(fftwf_plan plan) {
  const InPlanner inside;
  __real_fftwf_destroy_plan(plan);
}

#if PLANEFLOW_HAS_CUDA
decltype(cufftCreate) __real_cufftCreate;

cufftResult __wrap_cufftCreate(cufftHandle* handle) {
  ++plans_made;
  return __real_cufftCreate(handle);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier)

namespace planeflow::test {
namespace {

// FFTW's own lock would be taken inside these calls, so only planeflow's can keep them apart.
TEST(FftPlanner, IsEnteredByOneThreadAtATime) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([] {
      Pipeline pipeline({.backend = Backend::host, .host_threads = 1});
      for (const std::size_t size : {7U, 14U, 20U, 21U, 22U, 50U})
        plane_of(pipeline, Spectrogram{size, 8}, signal_of(80));
    });
  }
  threads.clear();
  EXPECT_GE(plans_made, 24);
  EXPECT_FALSE(planners_met);
}

PLANEFLOW_TEST_ON(FftPlans, Machine::host, Machine::gpu);

TEST_P(FftPlans, UnequalLengthsMakeEachPlanOnce) {
  Rig rig(GetParam(), {.streams = 1, .chunk_size = MiB, .host_threads = 1});
  std::vector<std::vector<float>> signals;
  for (std::size_t i = 0; i < 1000; ++i) {
    signals.emplace_back(1 + pattern(0, i) % (std::size_t{8} << (i / 7 % 11)));
  }
  // The host has FFTs of its own for all else.
  const Chain chain = GetParam() == Machine::host ? Chain(Spectrogram{14, 7})
                                                  : Chain(Scalogram{{2, 30, 200}, "morl", 8});
  std::size_t total = 0;
  for (const auto& signal : signals) total += chain.shape(signal.size()).size();
  std::vector<float> planes(total);
  plans_made = 0;
  generate(*rig, chain, input(signals), planes);
  const int at_first = plans_made;
  RecordProperty("plans", at_first);
  EXPECT_GT(at_first, 0);
  EXPECT_LT(at_first, GetParam() == Machine::host ? 2 : 400);
  generate(*rig, chain, input(signals), planes);
  EXPECT_EQ(plans_made, at_first);
}

}  // namespace
}  // namespace planeflow::test
