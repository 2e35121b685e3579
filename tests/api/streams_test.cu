// Jobs in order with the caller's own streams: `JobOptions::after` and `Job::wait_on`.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "api/memory.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

constexpr std::size_t rows = 64;
constexpr std::size_t row_length = 512;
constexpr std::size_t row_pitch = 640;
constexpr std::size_t all_elements = rows * row_pitch;
/// Some milliseconds, in which a job that did not wait would have read everything.
constexpr long long delay_cycles = 10'000'000;

__global__ void count_up_late(int* data, int from) {
  for (const long long start = clock64(); clock64() - start < delay_cycles;) {
  }
  for (std::size_t i = threadIdx.x; i < all_elements; i += blockDim.x) data[i] = from + int(i);
}

void count_up_late_on_host(void* data) {
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::iota(static_cast<int*>(data), static_cast<int*>(data) + all_elements, 1000);
}

struct Negate {
  PLANEFLOW_HOST_DEVICE int operator()(int value) const { return -value; }
};

void negate_on_host(const HostChunk& /*chunk*/, Items<const int> in, Items<int> out) {
  for (std::size_t i = 0; i < in.element_count(); ++i) out.data()[i] = -in.data()[i];
}

/// One way to run the job that reads what `stream` is still writing.
struct Reader {
  const char* name;
  Config config;
  bool strided = false;
  bool host_stage = false;
};

template <bool per_thread>
void expect_new_values(Pipeline& pipeline, const Reader& reader, Memory memory, cudaStream_t writer,
                       cudaStream_t after) {
  SCOPED_TRACE(testing::Message() << reader.name << ", " << name_of(memory));
  const Buffer<int> in(memory, std::vector<int>(all_elements));
  const std::size_t pitch = reader.strided ? row_pitch : row_length;
  const auto packed = input(in.data(), rows, row_length);
  const auto items = reader.strided ? packed.stride(pitch, rows) : packed;
  std::vector<int> out(rows * row_length);
  const auto read = [&] {
    const JobOptions options{.after = after};
    if (reader.host_stage) {
      pipeline.run<per_thread>(options, negate_on_host, items, output(out, row_length));
    } else {
      pipeline.submit<per_thread>(options, elementwise(Negate()), items, output(out, row_length))
          .wait();
    }
  };
  // A first job allocates and loads its kernel, and either may wait for the whole GPU.
  read();

  if (memory == Memory::pageable) {
    must(cudaLaunchHostFunc(writer, count_up_late_on_host, in.data()));
  } else {
    count_up_late<<<1, 256, 0, writer>>>(in.data(), 1000);
  }
  read();
  must(cudaStreamSynchronize(writer));
  std::size_t stale = 0;
  for (std::size_t i = 0; i < out.size(); ++i)
    stale += out[i] == -int(1000 + i / row_length * pitch + i % row_length) ? 0 : 1;
  EXPECT_EQ(stale, 0U);
}

template <bool per_thread = false>
void expect_every_reader_to_wait(cudaStream_t writer, cudaStream_t after) {
  const Config gpu{.backend = Backend::cuda, .chunk_size = 64 * KiB};
  const std::vector<Reader> readers{
      {"direct", gpu},
      {"strided", gpu, true},
      {"staged", {.backend = Backend::cuda, .transfer = Transfer::staged}},
      {"staged and strided", {.backend = Backend::cuda, .transfer = Transfer::staged}, true},
      {"a host stage", {}, false, true},
      {"the host back end", {.backend = Backend::host}}};
  for (const Reader& reader : readers) {
    Pipeline pipeline(reader.config);
    for (const Memory memory : every_memory)
      expect_new_values<per_thread>(pipeline, reader, memory, writer, after);
  }
}

class AfterOnAGpu : public GpuTest {};

TEST_F(AfterOnAGpu, AJobSeesWhatTheDefaultStreamIsStillWriting) {
  expect_every_reader_to_wait(nullptr, nullptr);
}

TEST_F(AfterOnAGpu, AJobSeesWhatANonBlockingStreamIsStillWriting) {
  const auto stream = non_blocking_stream();
  expect_every_reader_to_wait(stream.get(), stream.get());
}

TEST_F(AfterOnAGpu, AJobSeesWhatThePerThreadStreamIsStillWriting) {
  expect_every_reader_to_wait(cudaStreamPerThread, cudaStreamPerThread);
}

TEST_F(AfterOnAGpu, ThePerThreadStreamIsTheDefaultOfAFileThatIsCompiledSo) {
  expect_every_reader_to_wait<true>(cudaStreamPerThread, nullptr);
}

/// Gives up after about a second, so that a `wait_on` which blocks fails instead of hanging.
__global__ void negate_when_open(const volatile int* gate, Items<const int> in, Items<int> out) {
  for (const long long start = clock64(); *gate == 0 && clock64() - start < 200 * delay_cycles;) {
  }
  for (std::size_t i = threadIdx.x; i < in.element_count(); i += blockDim.x)
    out.data()[i] = -in.data()[i];
}

void expect_stream_to_wait(cudaStream_t stream) {
  Pipeline pipeline({.backend = Backend::cuda});
  const Buffer<int> in(Memory::device, std::vector<int>(all_elements, 7));
  const Buffer<int> out(Memory::device, std::vector<int>(all_elements));
  const Buffer<int> seen(Memory::pinned, std::vector<int>(all_elements));
  const Buffer<int> gate(Memory::pinned, {1});
  const auto submit = [&] {
    return pipeline.submit(
        {.max_items = all_elements / 5},
        [&](const CudaChunk& chunk, Items<const int> from, Items<int> to) {
          negate_when_open<<<1, 256, 0, chunk.stream>>>(gate.data(), from, to);
        },
        input(in.span()), output(out.span()));
  };
  submit().wait();
  must(cudaMemset(out.data(), 0, out.bytes()));
  must(cudaDeviceSynchronize());

  const std::atomic_ref<int> is_open(*gate.data());
  is_open = 0;
  Job job = submit();
  job.wait_on(stream);
  must(cudaMemcpyAsync(seen.data(), out.data(), out.bytes(), cudaMemcpyDefault, stream));
  EXPECT_FALSE(job.wait_for(std::chrono::milliseconds(10))) << "wait_on has blocked the host";
  is_open = 1;
  must(cudaStreamSynchronize(stream));
  EXPECT_TRUE(std::size_t(std::ranges::count(seen.span(), -7)) == all_elements);
  EXPECT_GE(job.wait().chunks, 5U);
}

class WaitOnOnAGpu : public GpuTest {};

TEST_F(WaitOnOnAGpu, HoldsUpTheDefaultStreamAndNotTheHost) { expect_stream_to_wait(nullptr); }

TEST_F(WaitOnOnAGpu, HoldsUpANonBlockingStreamAndNotTheHost) {
  expect_stream_to_wait(non_blocking_stream().get());
}

}  // namespace
}  // namespace planeflow::test
