// tests/python/test_gpu_enqueue.py has the streams and the graphs.

#include <planeflow/stream_plan.hpp>

#include "planes.hpp"

namespace planeflow::test {
namespace {

Chain streamed_chain() { return Spectrogram{.n_fft = 64, .hop = 16} | Decibels{}; }

TEST(StreamPlans, RefuseWrongTypesAndMemoryBeforeAnyCudaCall) {
  const Plan plan(streamed_chain(), Lengths(2, 100));
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"no complex values"}, [&] {
    const StreamPlan unused(plan, dtype_of<float>, dtype_of<std::complex<float>>);
  }));

  const StreamPlan streamed(plan, dtype_of<float>, dtype_of<float>);
  StreamTables tables;
  std::vector<float> memory(1000);
  StreamCall call{.signals = {memory.data()}};
  const auto enqueue = [&] { streamed.enqueue(tables, call); };
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"no memory"}, enqueue));
  call.planes = &memory[199];
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"overlaps"}, enqueue));
  call.signals.resize(3);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"2 signals", "3 addresses"}, enqueue));
}

class StreamPlansOnGpu : public GpuTest {};

TEST_F(StreamPlansOnGpu, SignalsAnywhereGiveTheHostsPlanesInTheStatedScratch) {
  const Rig rig(Machine::gpu);
  Pipeline host({.backend = Backend::host});
  const std::vector<std::size_t> lengths{500, 77};
  std::vector<OnDevice<float>> signals;
  std::vector<float> expected;
  for (const std::size_t length : lengths) {
    signals.emplace_back(rig, signal_of(length));
    const std::vector<float> plane = plane_of(host, streamed_chain(), signal_of(length));
    expected.insert(expected.end(), plane.begin(), plane.end());
  }

  const StreamPlan plan({streamed_chain(), Lengths(lengths)}, dtype_of<float>, dtype_of<float>);
  const OnDevice<float> planes(rig, std::vector<float>(expected.size(), NAN));
  const OnDevice<char> scratch(rig, std::vector<char>(plan.scratch_bytes()));
  const auto stream = rig.gpu()->make_stream("");
  StreamTables tables;
  std::vector<std::size_t> asked;
  plan.enqueue(tables, {.stream = stream->handle(),
                        .signals = {signals[0].data(), signals[1].data()},
                        .planes = planes.data(),
                        .allocate = [&](std::size_t bytes) {
                          asked.push_back(bytes);
                          return scratch.data();
                        }});
  stream->synchronize();
  EXPECT_EQ(asked, std::vector{plan.scratch_bytes()});
  EXPECT_LE(error_of(planes.values(), expected), 1e-3);
}

}  // namespace
}  // namespace planeflow::test
