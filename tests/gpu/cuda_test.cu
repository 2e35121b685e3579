// What only a real GPU and its driver can show.

#include <cuda_runtime.h>

#include <cstdlib>
#include <numeric>
#include <thread>

#include "support/workload.hpp"

namespace planeflow::test {
namespace {

class Cuda : public GpuTest {};

__global__ void add(Items<const int> in, Items<int> out, const int* table, long long spin) {
  for (const long long start = clock64(); clock64() - start < spin;) {
  }
  for (std::size_t i = threadIdx.x; i < in.element_count(); i += blockDim.x) {
    out.data()[i] = in.data()[i] + (table != nullptr ? *table : 1);
  }
}

__global__ void used_late(Items<const int> in, Items<int> out) {
  for (std::size_t i = 0; i < in.element_count(); ++i) out.data()[i] = in.data()[i] + 1;
}

__global__ void fault(int* nowhere) { *nowhere = 1; }

struct Numbers {
  explicit Numbers(std::size_t count) : in(count), out(count, -1) {
    std::iota(in.begin(), in.end(), 0);
  }

  template <class Stage>
  Report run(Pipeline& pipeline, const Stage& stage) {
    return pipeline.run(stage, input(in), output(out));
  }
  bool rose_by(int step) const {
    return std::equal(in.begin(), in.end(), out.begin(),
                      [=](int a, int b) { return a + step == b; });
  }

  std::vector<int> in;
  std::vector<int> out;
};

void add_one(const CudaChunk& chunk, Items<const int> in, Items<int> out) {
  add<<<1, 256, 0, chunk.stream>>>(in, out, nullptr, 0);
}

struct Twice {
  PLANEFLOW_HOST_DEVICE int operator()(int value) const { return 2 * value; }
};

TEST_F(Cuda, ElementwiseFromACuFileRunsOnBothBackEnds) {
  for (const Backend backend : {Backend::cuda, Backend::host}) {
    Pipeline pipeline({.backend = backend, .chunk_size = 100'000});
    Numbers numbers(1'000'003);
    EXPECT_EQ(numbers.run(pipeline, elementwise(Twice())).backend, backend);
    EXPECT_TRUE(std::ranges::equal(numbers.in, numbers.out, {}, Twice()));
  }
}

[[noreturn]] void fault_at(std::size_t faulty) {
  bool as_promised = false;
  {
    const Folder folder;
    Pipeline pipeline({.chunk_size = 1});
    const std::vector<int> in(50);
    const auto run = [&] {
      pipeline.run(
          [=](const CudaChunk& chunk, Items<const int> from, Items<int> to) {
            if (chunk.first == faulty) fault<<<1, 1, 0, chunk.stream>>>(nullptr);
            add_one(chunk, from, to);
          },
          input(in), npy_output<int>(folder / "out.npy", {in.size()}));
    };
    const auto first = refuses(Kind::device_lost, {"cudaErrorIllegalAddress"}, run);
    const auto second = refuses(Kind::device_lost, {"context is lost"}, run);
    std::fprintf(stderr, "%s %s", first.message(), second.message());
    as_promised = first && second && folder.files().empty();
  }
  std::exit(as_promised ? 0 : 1);
}

TEST_F(Cuda, AFaultingKernelIsAnErrorAndLeavesNoFile) {
  EXPECT_EXIT(fault_at(0), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(fault_at(25), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(fault_at(49), testing::ExitedWithCode(0), "");
}

[[noreturn]] void exit_with_static_objects() {
  // Made before CUDA starts, so destroyed after it has shut down.
  static std::optional<Pipeline> early;
  static PinnedArray<int> pinned;
  static Pipeline late;
  early.emplace();
  pinned = PinnedArray<int>(1000);
  Numbers numbers(5'000'000);
  numbers.run(*early, add_one);
  late.submit(add_one, input(numbers.in), output(numbers.out)).wait();
  std::exit(numbers.rose_by(1) ? 0 : 1);
}

TEST_F(Cuda, AStaticPipelineExitsWithStatusZero) {
  EXPECT_EXIT(exit_with_static_objects(), testing::ExitedWithCode(0), "^$");
}

TEST_F(Cuda, ARefusedLaunchIsAnErrorWithItsChunkAndThePipelineGoesOn) {
  Pipeline pipeline({.chunk_size = 800});
  Numbers numbers(1000);
  EXPECT_TRUE(refuses(Kind::device, {"cudaErrorInvalid", "at chunk 3"}, [&] {
    numbers.run(pipeline, [](const CudaChunk& chunk, Items<const int> in, Items<int> out) {
      add<<<1, chunk.first == 300 ? 5000 : 32, 0, chunk.stream>>>(in, out, nullptr, 0);
    });
  }));
  numbers.run(pipeline, add_one);
  EXPECT_TRUE(numbers.rose_by(1));
}

TEST_F(Cuda, AStageMayAllocateAndFreeOnEachOfAThousandChunks) {
  Pipeline pipeline({.chunk_size = 800, .pinned_budget = 16 * KiB});
  Numbers numbers(100'000);
  numbers.run(pipeline, [](const CudaChunk& chunk, Items<const int> in, Items<int> out) {
    void* memory = nullptr;
    cudaMalloc(&memory, 1000);
    add_one(chunk, in, out);
    cudaFree(memory);
  });
  EXPECT_TRUE(numbers.rose_by(1));
}

TEST_F(Cuda, ASlowKernelFillsTheSmallestRingAndASecondKernelIsFirstUsedThen) {
  Pipeline pipeline({.streams = 3, .chunk_size = 20'000, .pinned_budget = 8 * KiB});
  Numbers numbers(200'000);
  numbers.run(pipeline, [](const CudaChunk& chunk, Items<const int> in, Items<int> out) {
    if (chunk.first < 150'000) {
      add<<<1, 256, 0, chunk.stream>>>(in, out, nullptr, 2'000'000);
    } else {
      used_late<<<1, 1, 0, chunk.stream>>>(in, out);
    }
  });
  EXPECT_TRUE(numbers.rose_by(1));
}

TEST_F(Cuda, ATableUploadedWithPlainMemcpyJustBeforeTheRunIsSeen) {
  Pipeline pipeline({.chunk_size = 800});
  std::vector<int> table(15'000);
  int* on_device = nullptr;
  ASSERT_EQ(cudaMalloc(&on_device, table.size() * sizeof(int)), cudaSuccess);
  Numbers numbers(300);
  for (int round = 0; round < 200; ++round) {
    table.back() = round;
    cudaMemcpy(on_device, table.data(), table.size() * sizeof(int), cudaMemcpyHostToDevice);
    numbers.run(pipeline, [&](const CudaChunk& chunk, Items<const int> in, Items<int> out) {
      add<<<1, 256, 0, chunk.stream>>>(in, out, on_device + table.size() - 1, 0);
    });
    ASSERT_TRUE(numbers.rose_by(round));
  }
  cudaFree(on_device);
}

TEST_F(Cuda, AStageThatForgetsItsStreamIsStillRight) {
  Pipeline pipeline({.chunk_size = 80'000});
  Numbers numbers(500'000);
  numbers.run(pipeline, [](const CudaChunk&, Items<const int> in, Items<int> out) {
    add<<<1, 256>>>(in, out, nullptr, 200'000);
  });
  EXPECT_TRUE(numbers.rose_by(1));
  // As a file that is compiled with --default-stream per-thread has it.
  numbers.out.assign(numbers.out.size(), -1);
  pipeline.run<true>(
      [](const CudaChunk&, Items<const int> in, Items<int> out) {
        add<<<1, 256, 0, cudaStreamPerThread>>>(in, out, nullptr, 200'000);
      },
      input(numbers.in), output(numbers.out));
  EXPECT_TRUE(numbers.rose_by(1));
}

TEST_F(Cuda, AJobLeavesNoLastErrorBehind) {
  Pipeline pipeline({.devices = {0}, .chunk_size = 800, .transfer = Transfer::registered});
  Numbers numbers(10'000);
  const Registration half(numbers.in.data(), 5000);
  numbers.run(pipeline, [](const CudaChunk& chunk, Items<const int> in, Items<int> out) {
    int current = -1;
    cudaGetDevice(&current);
    EXPECT_EQ(current, chunk.device);
    add_one(chunk, in, out);
  });
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_TRUE(refuses(Kind::invalid_config, {"GPU 999"}, [] { Pipeline({.devices = {999}}); }));
}

TEST_F(Cuda, TheCallersOwnPinnedMemoryIsCopiedDirectlyAndManagedMemoryIsStaged) {
  int* pinned = nullptr;
  int* managed = nullptr;
  ASSERT_EQ(cudaMallocHost(&pinned, 4000), cudaSuccess);
  ASSERT_EQ(cudaMallocManaged(&managed, 4000), cudaSuccess);
  std::iota(pinned, pinned + 1000, 0);
  const Report report = Pipeline().run(add_one, input(pinned + 1, 999, 1), output(managed, 999, 1));
  EXPECT_EQ(report.modes, (std::vector{Report::Mode::pinned, Report::Mode::staged}));
  EXPECT_EQ(managed[998], 1000);
  cudaFreeHost(pinned);
  cudaFree(managed);
}

TEST_F(Cuda, StagingIsNeverWriteCombined) {
  const std::vector<int> in(1000);
  unsigned flags = cudaHostAllocWriteCombined;
  Pipeline().run(add_one, input(in), consume<int>(1, [&](std::size_t, Items<const int> slot) {
                   cudaSetDevice(0);
                   EXPECT_EQ(cudaHostGetFlags(&flags, const_cast<int*>(slot.data())), cudaSuccess);
                 }));
  EXPECT_EQ(flags & cudaHostAllocWriteCombined, 0U);
}

std::size_t free_on_device() {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  return free;
}

TEST_F(Cuda, ChunksShrinkWhenSomebodyElseHasTakenTheMemoryOrTheMessageGivesBothSizes) {
  Pipeline pipeline({.chunk_size = GiB});
  Numbers(1).run(pipeline, add_one);
  void* taken = nullptr;
  ASSERT_EQ(cudaMalloc(&taken, free_on_device() - 200 * MiB), cudaSuccess);
  Numbers numbers(50'000'000);
  EXPECT_LT(numbers.run(pipeline, add_one).chunk_bytes, 100 * MiB);
  EXPECT_TRUE(numbers.rose_by(1));
  EXPECT_TRUE(refuses(Kind::out_of_memory, {"needs 400 MB", "are available"}, [&] {
    pipeline.run(add_one, input(numbers.in, numbers.in.size()),
                 output(numbers.out, numbers.in.size()));
  }));
  cudaFree(taken);
}

TEST_F(Cuda, TenThousandMixedJobsLeaveMemoryFlat) {
  Rig rig(Machine::gpu, {.chunk_size = 16 * KiB, .pinned_budget = MiB});
  const auto soak = [&](std::size_t from, std::size_t to) {
    for (std::size_t job = from; job < to; ++job) {
      Scenario scenario;
      scenario.items = pattern(job, 0) % 200;
      scenario.in = all_forms[job % all_forms.size()];
      scenario.out = all_forms[job / all_forms.size() % all_forms.size()];
      scenario.halo_after = job % 3;
      scenario.table_length = job % 5;
      scenario.resident = job % 50 == 0;
      Workload workload(rig, scenario);
      Job started = workload.submit();
      if (job % 97 == 0) {
        started.cancel();
        continue;
      }
      started.wait();
      ASSERT_TRUE(workload.is_right());
    }
  };
  soak(0, 2000);
  const std::size_t device = free_on_device();
  const std::size_t host = resident_bytes();
  soak(2000, 10'000);
  EXPECT_GE(free_on_device() + 2 * MiB, device);
  EXPECT_LE(resident_bytes(), host + 8 * MiB);
}

}  // namespace
}  // namespace planeflow::test
