// Where `generate` runs while CUDA has not started. A machine can only make a transform slower than
// its sleep, so the tests that expect the host leave a wide margin.

#include <chrono>
#include <thread>

#include "kernels/planes.hpp"
#include "support/late_gpu.hpp"

namespace planeflow::test {
namespace {

/// Its plane is its signal.
struct Paced {
  /// For each sample: the operations that it declares, and the time that it takes on the host.
  double cost = 1;
  double seconds = 0;
  bool needs_gpu = false;
  bool refuses_noise = false;

  struct Made;
  static Declaration declaration();
};

struct Paced::Made : Transform {
  explicit Made(const Paced& given) : parameters(given) {}

  [[nodiscard]] Shape shape(std::size_t length) const override { return {1, length}; }
  [[nodiscard]] Shape grain(std::size_t /*length*/) const override { return {1, 1}; }
  [[nodiscard]] Interval samples(std::size_t /*length*/, const Tile& tile) const override {
    return tile.columns;
  }
  [[nodiscard]] double cost(std::size_t /*length*/, const Tile& tile) const override {
    return parameters.cost * double(tile.size());
  }
  [[nodiscard]] bool runs_on(Backend backend) const override {
    return backend == Backend::cuda || !parameters.needs_gpu;
  }

  void on_host(const HostChunk& /*chunk*/, const TransformWork& work,
               Span<std::byte> /*scratch*/) const override {
    const auto& [in, out] = work;
    if (parameters.refuses_noise && in[out.columns.first] < 1) throw std::range_error("too quiet");
    std::this_thread::sleep_for(
        std::chrono::duration<double>(parameters.seconds * double(out.size())));
    for (std::size_t t = out.columns.first; t < out.columns.end(); ++t) out(0, t) = in[t];
  }

  Paced parameters;
};

Declaration Paced::declaration() {
  return declare<Paced, Made>("paced", "",
                              {{"cost", &Paced::cost, ""},
                               {"seconds", &Paced::seconds, ""},
                               {"needs_gpu", &Paced::needs_gpu, ""},
                               {"refuses_noise", &Paced::refuses_noise, ""}});
}

/// A simulated device cannot run a chain, so this job is stopped at its first read.
bool starts_cuda(const Paced& paced, std::size_t length) {
  LateGpu late({.host_threads = 1});
  const auto stop = [](std::size_t /*first*/, Items<float> /*items*/) {
    throw Error(Kind::cancelled, "the first read");
  };
  std::vector<float> plane(length);
  EXPECT_TRUE(refuses(Kind::cancelled, {"the first read"}, [&] {
    generate(late.pipeline, paced, produce<float>(1, length, stop), plane);
  }));
  return late.starts == 1;
}

/// A job that a simulated device can finish.
Report of_no_signals(Pipeline& pipeline) {
  std::vector<float> none;
  return generate(pipeline, Paced{}, input(none, 10), none);
}

TEST(BackendChoice, AShortJobStaysOnTheHostAndSaysWhy) {
  LateGpu late;
  const std::vector<float> signal = signal_of(1000);
  Report report;
  EXPECT_EQ(plane_of(late.pipeline, Paced{}, signal, &report), signal);
  EXPECT_EQ(report.backend, Backend::host);
  EXPECT_EQ(report.backend_reason, "the job is too short to repay starting CUDA");
  EXPECT_EQ(late.starts, 0);
}

TEST(BackendChoice, OfTwoJobsThatDeclareOneCostOnlyTheSlowerStartsCuda) {
  EXPECT_FALSE(starts_cuda({.cost = 1e5, .seconds = 0}, 20'000));
  EXPECT_TRUE(starts_cuda({.cost = 1e5, .seconds = 50e-6}, 20'000));
}

TEST(BackendChoice, AJobThatNoHostCouldDoInTimeStartsCudaWhateverATrialWouldSay) {
  EXPECT_TRUE(starts_cuda({.cost = 1e7, .seconds = 0}, 20'000));
}

TEST(BackendChoice, AChainWithoutAHostFormStartsCuda) {
  EXPECT_TRUE(starts_cuda({.needs_gpu = true}, 10));
}

TEST(BackendChoice, ATransformThatRefusesTheTrialsSamplesStillMakesItsPlanes) {
  LateGpu late({.host_threads = 1});
  const std::vector<float> signal(1000, 2);
  EXPECT_EQ(plane_of(late.pipeline, Paced{.cost = 1e6, .refuses_noise = true}, signal), signal);
}

TEST(BackendChoice, ManyShortJobsEndUpOnTheGpu) {
  LateGpu late;
  for (int job = 0; job < 2; ++job) {
    EXPECT_EQ(late.starts, 0);
    plane_of(late.pipeline, Paced{.seconds = job == 0 ? 0.001 : 0.5}, signal_of(1));
  }
  const Report report = of_no_signals(late.pipeline);
  EXPECT_TRUE(report.backend_reason.starts_with("GPU 0 (simulated), since earlier jobs"))
      << report.backend_reason;
}

TEST(BackendChoice, OnceTheProcessHasStartedCudaEveryJobTakesTheGpu) {
  LateGpu late;
  EXPECT_EQ(of_no_signals(late.pipeline).backend, Backend::host);
  late.is_started = true;
  EXPECT_EQ(of_no_signals(late.pipeline).backend_reason, "GPU 0 (simulated)");
}

TEST(BackendChoice, ALongJobThatFindsNoGpuRunsOnTheHostAndSaysWhy) {
  LateGpu late({.host_threads = 1}, false);
  const std::vector<float> signal = signal_of(20'000);
  Report report;
  EXPECT_EQ(plane_of(late.pipeline, Paced{.cost = 1e7}, signal, &report), signal);
  EXPECT_EQ(report.backend_reason, "no GPU is visible");
}

TEST(BackendChoice, ATrialChangesNoPlaneAndReadsNoSample) {
  const Chain chain =
      Standardize{} | Scalogram{geometric(2, 64, 64)} | Decibels{} | Resize{16, 100};
  std::vector<double> samples(100'000);
  std::ranges::copy(signal_of(samples.size()), samples.begin());
  const auto made_on = [&](Pipeline& pipeline) {
    WatchedSignal signal(samples);
    std::vector<std::uint8_t> plane(1600);
    generate(pipeline, chain, input(signal), plane);
    return std::pair(plane, signal.total_read);
  };
  const Config config{.host_threads = 1};
  LateGpu late(config, false);
  EXPECT_EQ(made_on(late.pipeline), made_on(*Rig(Machine::host, config)));
}

}  // namespace
}  // namespace planeflow::test
