// Each kind of memory, the toolkit's containers and lambdas, as a .cu file passes them.

#include <fcntl.h>
#include <sys/mman.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <unistd.h>

#include <algorithm>
#include <cuda/std/array>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

// CUDA 12.0 has none.
#if __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
#endif

#include "api/memory.hpp"
#include "support/rig.hpp"

// Clang, which lints this file, refuses what only nvcc can compile for the device alone.
#ifdef __NVCC__
#define ONLY_ON_DEVICE __device__
#else
#define ONLY_ON_DEVICE __host__ __device__
#endif

namespace planeflow::test {
namespace {

constexpr std::size_t some = 100'003;

std::vector<int> multiples_of(int factor, std::size_t count = some) {
  std::vector<int> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = factor * int(i);
  return values;
}

struct Twice {
  PLANEFLOW_HOST_DEVICE int operator()(int value) const { return 2 * value; }
};

// A test's body is private, and nvcc takes no extended lambda there.

Report add_on_both(Pipeline& pipeline, std::vector<int>& values, int step) {
  return pipeline.run(elementwise([step] __host__ __device__(int value) { return value + step; }),
                      inout(values));
}

Report add_on_device(Pipeline& pipeline, const std::vector<int>& in, std::vector<int>& out,
                     int step) {
  return pipeline.run(elementwise([step] ONLY_ON_DEVICE(int value) { return value + step; }),
                      input(in), output(out));
}

Report add_by_reference_on_device(Pipeline& pipeline, std::vector<int>& values, int step) {
  return pipeline.run(elementwise([step] ONLY_ON_DEVICE(int& value) { value += step; }),
                      inout(values));
}

std::vector<int> evens_twice(Pipeline& pipeline, const std::vector<int>& values, std::size_t room) {
  std::vector<int> kept;
  pipeline.run(elementwise([] __host__ __device__(int value, Appender<int> out) {
                 if (value % 2 != 0) return;
                 out.push_back(value);
                 out.push_back(value);
               }),
               input(values), append(kept, room));
  return kept;
}

struct DeviceOnly {
  ONLY_ON_DEVICE int operator()(int value) const { return value; }
};

TEST(Functor, ThatIsOnlyForTheDeviceIsNamedWhenItEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    std::vector<int> values(10);
    Pipeline({.backend = Backend::host, .host_threads = 1})
        .run(elementwise(DeviceOnly()), inout(values));
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(1), "only __device__");
}

class Held : public GpuTest {};

TEST_F(Held, AnyKindOfMemoryIsInputAndAnyOtherOutput) {
  Pipeline pipeline({.backend = Backend::cuda, .chunk_size = 100'000});
  for (const Memory from : every_memory) {
    for (const Memory to : every_memory) {
      SCOPED_TRACE(testing::Message() << name_of(from) << " to " << name_of(to));
      const Buffer<int> in(from, multiples_of(1));
      const Buffer<int> out(to, multiples_of(-1));
      const Report report =
          pipeline.run(elementwise(Twice()), input(in.span()), output(out.span()));
      EXPECT_TRUE(out.values() == multiples_of(2));
      for (const auto& [memory, mode] :
           {std::pair(from, report.modes.at(0)), std::pair(to, report.modes.at(1))}) {
        // Small managed arrays share pages, so one may count as prefetched with its neighbour.
        if (memory == Memory::managed) continue;
        EXPECT_EQ(mode == Report::Mode::in_place, memory >= Memory::prefetched);
      }
    }
  }
}

TEST_F(Held, ThrustsVectorsAreRangesOnBothBackEnds) {
  for (const Backend backend : {Backend::cuda, Backend::host}) {
    Pipeline pipeline({.backend = backend, .chunk_size = 100'000});
    const std::vector<int> values = multiples_of(1);
    thrust::host_vector<int> on_host(values.begin(), values.end());
    thrust::device_vector<int> on_device(some);
    pipeline.run(elementwise(Twice()), input(on_host), output(on_device));
    pipeline.run(elementwise(Twice()), inout(on_device));
    pipeline.run(elementwise(Twice()), input(std::as_const(on_device)), output(on_host));
    EXPECT_TRUE(std::equal(on_host.begin(), on_host.end(), multiples_of(8).begin()));
  }
}

TEST(HostVector, OfThrustIsARangeWithoutAGpu) {
  thrust::host_vector<int> values(some, 21);
  Pipeline({.backend = Backend::host}).run(elementwise(Twice()), inout(values));
  EXPECT_EQ(std::size_t(std::count(values.begin(), values.end(), 42)), some);
}

#if __has_include(<cuda/std/mdspan>)
TEST(Mdspan, IsARangeUnlessItHasGaps) {
  using Extents = cuda::std::dextents<std::size_t, 2>;
  std::vector<int> in = multiples_of(1, 60);
  std::vector<int> out(60);
  const Report report = Pipeline({.backend = Backend::host})
                            .run(elementwise(Twice()),
                                 input(cuda::std::mdspan<const int, Extents>(in.data(), 12, 5), 5),
                                 output(cuda::std::mdspan<int, Extents>(out.data(), 12, 5), 5));
  EXPECT_EQ(report.items, 12U);
  EXPECT_EQ(out, multiples_of(2, 60));

  const cuda::std::layout_stride::mapping<Extents> gaps(Extents(12, 3),
                                                        cuda::std::array<std::size_t, 2>{5, 1});
  const cuda::std::mdspan<int, Extents, cuda::std::layout_stride> left(in.data(), gaps);
  EXPECT_TRUE(refuses(Kind::invalid_argument, {"gaps"}, [&] { input(left, 3); }));
}
#endif

/// The system may refuse to pin such memory, and then it is staged.
void expect_read_only_input(void* mapping) {
  ASSERT_NE(mapping, MAP_FAILED);
  const std::span<const int> values(static_cast<const int*>(mapping), some);
  const auto expect_doubled = [&](Transfer transfer) {
    std::vector<int> out(some);
    Pipeline({.backend = Backend::cuda, .transfer = transfer})
        .run(elementwise(Twice()), input(values), output(out));
    EXPECT_TRUE(out == multiples_of(2));
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  };
  {
    const Registration pinned(values);
    expect_doubled(Transfer::automatic);
    expect_doubled(Transfer::zero_copy);
  }
  expect_doubled(Transfer::registered);
  EXPECT_EQ(munmap(mapping, values.size_bytes()), 0);
}

TEST_F(Held, ARegistrationTakesAReadOnlyMappingThatIsAnonymousOrOfAFile) {
  const std::vector<int> values = multiples_of(1);
  const std::size_t bytes = some * sizeof(int);
  void* anonymous =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(anonymous, MAP_FAILED);
  std::ranges::copy(values, static_cast<int*>(anonymous));
  ASSERT_EQ(mprotect(anonymous, bytes, PROT_READ), 0);
  expect_read_only_input(anonymous);

  const Folder folder;
  const auto path = folder.write("values", {reinterpret_cast<const char*>(values.data()), bytes});
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  expect_read_only_input(mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0));
  close(file);
}

PLANEFLOW_TEST_ON(Lambdas, Machine::host, Machine::gpu);

TEST_P(Lambdas, ForBothSidesRunOnEither) {
  Rig rig(GetParam(), {.chunk_size = 100'000});
  std::vector<int> values(some, 4);
  EXPECT_EQ(add_on_both(*rig, values, 3).backend, rig->backend());
  EXPECT_TRUE(values == std::vector<int>(some, 7));
}

TEST_P(Lambdas, ForTheDeviceAloneRunThereAndAreAnErrorOnTheHost) {
  Rig rig(GetParam(), {.chunk_size = 100'000});
  const std::vector<int> in(some, 4);
  std::vector<int> out(some);
  if (GetParam() == Machine::host) {
    EXPECT_TRUE(refuses(Kind::no_device, {}, [&] { add_on_device(*rig, in, out, 3); }));
    return;
  }
  add_on_device(*rig, in, out, 3);
  add_by_reference_on_device(*rig, out, 10);
  EXPECT_TRUE(out == std::vector<int>(some, 17));
}

TEST_P(Lambdas, PushBackFromManyThreadsLosesNothingAndIsAnErrorPastTheCapacity) {
  Rig rig(GetParam(), {.chunk_size = 100'000});
  std::vector<int> kept = evens_twice(*rig, multiples_of(1), 2);
  std::ranges::sort(kept);
  std::vector<int> expected = multiples_of(1, some + 1);
  for (int& value : expected) value -= value % 2;
  EXPECT_TRUE(kept == expected);
  EXPECT_THROW(evens_twice(*rig, multiples_of(2), 1), Error);
}

}  // namespace
}  // namespace planeflow::test
