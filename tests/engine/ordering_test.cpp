// Jobs among the caller's streams, and among each other.

#include <atomic>
#include <thread>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

using namespace std::chrono_literals;
using Bytes = std::vector<char>;

PLANEFLOW_TEST_EVERYWHERE(Ordering);

TEST(After, NoInputIsReadBeforeTheWorkInItsStreamHasEnded) {
  enum class Reader { staged, pinned, device, host_stage, submitted };
  for (const bool own_stream : {false, true}) {
    for (const Reader reader :
         {Reader::staged, Reader::pinned, Reader::device, Reader::host_stage, Reader::submitted}) {
      Rig rig(Machine::simulated, {.chunk_size = KiB});
      Bytes on_host(5000, 1);
      const OnDevice<char> on_device(rig, on_host);
      const std::span in = reader == Reader::device ? on_device.span() : std::span(on_host);
      const detail::Owned pin = reader == Reader::pinned ? rig.pin(in.data(), in.size()) : nullptr;
      const auto stream = rig.device().make_stream("");
      Bytes out(in.size());
      const auto stage = copy_stage(Machine::simulated);
      // Allocating waits for all streams, which would hide the race.
      rig->run(stage, input(in), output(out));

      const JobOptions options{.after = own_stream ? stream->handle() : nullptr};
      rig.device().launch_on(options.after, [&] {
        std::this_thread::sleep_for(20ms);
        std::ranges::fill(in, 2);
      });
      if (reader == Reader::host_stage) {
        rig->run(options, elementwise([](char x) { return x; }), input(in), output(out));
      } else if (reader == Reader::submitted) {
        EXPECT_TRUE(rig->submit(options, stage, input(in), output(out)).wait_for(1min));
      } else {
        rig->run(options, stage, input(in), output(out));
      }
      EXPECT_EQ(out, Bytes(in.size(), 2)) << static_cast<int>(reader) << own_stream;
    }
  }
}

TEST(After, AJobThatDoesNotFollowTheDefaultStreamEndsWhileThatIsBusy) {
  Rig rig(Machine::simulated, {.chunk_size = KiB});
  Bytes data(5000, 1);
  const JobOptions options{.follows_default_stream = false};
  // It has only copies, since the simulation runs one kernel at a time.
  const auto on_device = [](const CudaChunk& /*chunk*/, Items<char> /*items*/) {};
  // Allocating waits for all streams.
  rig->run(options, on_device, inout(data));

  const auto later = rig.device().make_stream("");
  std::atomic<bool> released = false;
  rig.device().launch_on(nullptr, [&] { released.wait(false); });
  Job copies = rig->submit(options, on_device, inout(data));
  Job on_host = rig->submit(options, elementwise([](char x) { return static_cast<char>(2 * x); }),
                            inout(data));
  EXPECT_TRUE(copies.wait_for(10s));
  EXPECT_TRUE(on_host.wait_for(10s));
  released = true;
  released.notify_all();
  on_host.wait();
  later->synchronize();
  EXPECT_EQ(data, Bytes(data.size(), 2));
}

TEST(WaitOn, ReturnsBeforeAnyKernelOfADeviceJobHasRunAndHoldsTheStreamUp) {
  Rig rig(Machine::simulated, {.chunk_size = 100});
  const OnDevice<char> in(rig, Bytes(5000, 1));
  const OnDevice<char> out(rig, Bytes(5000, 0));
  const auto stream = rig.device().make_stream("");
  std::atomic<bool> released = false;
  rig.device().launch_on(stream->handle(), [&] { released.wait(false); });
  Job job = rig->submit({.after = stream->handle()}, copy_stage(Machine::simulated),
                        input(in.span()), output(out.span()));
  const auto later = rig.device().make_stream("");
  job.wait_on(later->handle());
  EXPECT_FALSE(job.ready());
  std::ptrdiff_t seen = 0;
  rig.device().launch_on(later->handle(), [&] { seen = std::ranges::count(out.span(), 1); });
  released = true;
  released.notify_all();
  later->synchronize();
  EXPECT_EQ(seen, 5000);
  EXPECT_EQ(job.wait().chunks, 100U);
}

TEST(WaitOn, ThrowsWhatHasStoppedTheJob) {
  Rig rig(Machine::simulated);
  const OnDevice<char> out(rig, Bytes(10));
  Job job = rig->submit([](const CudaChunk&, Items<char>) { throw std::range_error("its own"); },
                        output(out.span()));
  EXPECT_THROW(job.wait_on(rig.device().make_stream("")->handle()), std::range_error);
}

TEST(DeviceMemory, IsUsedWhereItLiesByTheGpuThatHasItAndCopiedFromAnyOther) {
  Rig rig(Machine::simulated, {.chunk_size = KiB}, {{}, {}});
  const detail::Owned second = rig.device(1).allocate(5000);
  const std::span in(reinterpret_cast<char*>(second.get()), 5000);
  std::ranges::fill(in, 3);
  const OnDevice<char> out(rig, Bytes(in.size()));
  const Report report = rig->run(
      [&](const CudaChunk& chunk, Items<const char> from, Items<char> to) {
        EXPECT_EQ(chunk.device, 1);
        EXPECT_EQ(from.data(), &in[chunk.first]);
        copy_stage(Machine::simulated)(chunk, from, to);
      },
      input(in), output(out.span()));
  EXPECT_EQ(report.modes, (std::vector{Report::Mode::in_place, Report::Mode::device_copy}));
  EXPECT_EQ(out.values(), Bytes(in.size(), 3));
}

TEST_P(Ordering, AStageForTheHostReachesDeviceMemoryByCopies) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  const OnDevice<int> values(rig, std::vector(3000, 4));
  const OnDevice<int> factor(rig, std::vector{5});
  const auto scale = elementwise([](Span<const int> by, int x) { return by[0] * x; });
  const Report report =
      rig->run(scale, constant(factor.span()), inout(values.span(), 2).stride(3, 1000));
  EXPECT_EQ(report.modes[0],
            GetParam() == Machine::host ? Report::Mode::in_place : Report::Mode::staged);
  const std::vector<int> got = values.values();
  for (std::size_t i = 0; i < got.size(); ++i) ASSERT_EQ(got[i], i % 3 == 2 ? 4 : 20);
}

auto slowly(Machine machine, std::atomic<bool>& open) {
  const auto wait = [&open, copy = copy_stage(machine)](const auto& chunk, Items<const char> in,
                                                        Items<char> out) {
    if (chunk.first == 0) open.wait(false);
    copy(chunk, in, out);
  };
  return overload(
      [=](const CudaChunk& chunk, Items<const char> in, Items<char> out) { wait(chunk, in, out); },
      [=](const HostChunk& chunk, Items<const char> in, Items<char> out) { wait(chunk, in, out); });
}

TEST_P(Ordering, AJobWaitsForAnEarlierOneThatWritesItsInputOrReadsItsOutput) {
  Rig rig(GetParam(), {.chunk_size = KiB, .host_threads = 3});
  Bytes a(50'000, 1);
  Bytes b(a.size());
  Bytes c(a.size());
  const Bytes other(a.size(), 9);
  std::atomic<bool> open = false;
  Job first = rig->submit(slowly(GetParam(), open), input(a), output(b));
  Job second = rig->submit(copy_stage(GetParam()), input(b), output(c));
  Job third = rig->submit(copy_stage(GetParam()), input(other), output(a));
  EXPECT_FALSE(second.wait_for(30ms) || third.wait_for(0s));
  EXPECT_EQ(second.progress() + third.progress(), 0);
  open = true;
  open.notify_all();
  second.wait();
  third.wait();
  EXPECT_EQ(c, Bytes(a.size(), 1));
  EXPECT_EQ(a, other);
}

TEST_P(Ordering, AJobThatWaitsForTheOutputOfOneThatFailsFailsToo) {
  Rig rig(GetParam(), {.chunk_size = KiB});
  const Bytes a(50'000, 1);
  Bytes b(a.size());
  Bytes c(a.size(), 7);
  std::atomic<bool> open = false;
  Job first = rig->submit(slowly(GetParam(), open), input(a), output(b));
  Job second = rig->submit(copy_stage(GetParam()), input(b), output(c));
  first.cancel();
  open = true;
  open.notify_all();
  EXPECT_TRUE(refuses(Kind::cancelled, {"output of one that failed"}, [&] { second.wait(); }));
  EXPECT_EQ(c, Bytes(a.size(), 7));
}

TEST(Footprint, OfJobsOnInterleavedRowsOrOnOneInputIsNoClash) {
  Bytes image(100);
  const auto footprint = [](const auto& binding) {
    return detail::Footprint({detail::check_binding(detail::BindingAccess::spec(binding), {})});
  };
  using Clash = detail::Footprint::Clash;
  const auto left = footprint(output(image, 5).stride(10, 10));
  EXPECT_EQ(footprint(inout(&image[5], 10, 5).stride(10, 10)).clash_with(left), Clash::none);
  EXPECT_EQ(footprint(input(&image[4], 10, 5).stride(10, 10)).clash_with(left),
            Clash::reads_output);
  EXPECT_EQ(left.clash_with(footprint(input(&image[94], 1, 1))), Clash::order);
  EXPECT_EQ(footprint(input(image)).clash_with(footprint(constant(image))), Clash::none);
}

}  // namespace
}  // namespace planeflow::test
