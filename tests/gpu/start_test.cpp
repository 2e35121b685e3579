// When an automatic pipeline starts CUDA. Each test's body runs in a process that has not yet.

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <iostream>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

using detail::is_cuda_slow_to_start;

void in_new_process(const std::function<void()>& body) {
  // Looking for a GPU starts CUDA.
  if (!testing::internal::InDeathTestChild()) require_gpu();
  if (testing::Test::IsSkipped() || testing::Test::HasFatalFailure()) return;
  const auto whole_process = [&] {
    EXPECT_TRUE(is_cuda_slow_to_start());
    body();
    // A child prints no failures by itself.
    const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part)
      std::cerr << result.GetTestPartResult(part);
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(whole_process(), testing::ExitedWithCode(0), "");
}

Chain wavelets() { return Scalogram{geometric(2, 64, 32)}; }

TEST(CudaStart, AShortJobAndAPoolLeaveCudaAloneUntilTheProgramStartsIt) {
  in_new_process([] {
    static Pipeline pipeline;
    static HostPool pool(GiB);
    const std::vector<float> signal = signal_of(1000);
    Report report;
    const std::vector<float> on_host = plane_of(pipeline, wavelets(), signal, &report);
    for (int loan = 0; loan < 3; ++loan) pool.lend<float>(on_host.size())[0] = 1;
    EXPECT_EQ(report.backend, Backend::host);
    EXPECT_TRUE(is_cuda_slow_to_start());

    void* on_device = nullptr;
    const std::size_t bytes = signal.size() * sizeof(float);
    ASSERT_EQ(cudaMalloc(&on_device, bytes), cudaSuccess);
    ASSERT_EQ(cudaMemcpy(on_device, signal.data(), bytes, cudaMemcpyDefault), cudaSuccess);
    HostArray<float> plane = pool.lend<float>(on_host.size());
    report = generate(pipeline, wavelets(), input(static_cast<float*>(on_device), 1, 1000), plane);
    EXPECT_EQ(report.backend, Backend::cuda);
    EXPECT_EQ(report.modes, (std::vector{Report::Mode::in_place, Report::Mode::pinned}));
    EXPECT_LE(error_of(plane, on_host), 1e-4);
  });
}

TEST(CudaStart, ManyShortJobsEndUpOnTheGpu) {
  in_new_process([] {
    Pipeline pipeline;
    const std::vector<float> signal = signal_of(30'000);
    Report report;
    const std::vector<float> on_host = plane_of(pipeline, wavelets(), signal, &report);
    std::vector<float> plane(on_host.size());
    for (int job = 0; job < 100'000 && report.backend == Backend::host; ++job) {
      report = generate(pipeline, wavelets(), input(signal), plane);
    }
    EXPECT_EQ(report.backend, Backend::cuda);
    EXPECT_LE(error_of(plane, on_host), 1e-4);
  });
}

TEST(CudaStart, AStageOfYourOwnGetsTheGpuAtOnceAndItsStaticPipelineExitsCleanly) {
  in_new_process([] {
    static Pipeline pipeline;
    std::vector<char> values(5'000'000, 1);
    const auto on_cuda = [](const CudaChunk& chunk, Items<char> out) {
      cudaMemsetAsync(out.data(), 7, out.element_count(), chunk.stream);
    };
    pipeline.submit(overload(on_cuda, [](const HostChunk&, Items<char>) {}), output(values)).wait();
    EXPECT_EQ(std::ranges::count(values, 7), values.size());
  });
}

}  // namespace
}  // namespace planeflow::test
