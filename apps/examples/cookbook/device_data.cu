// A job between two pieces of your own work on one stream, on data that stays on the GPU.

#include <memory>
#include <span>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t length = 1024;
constexpr std::size_t step = 256;
constexpr std::size_t count = 2000;
constexpr std::size_t samples = (count - 1) * step + length;

PLANEFLOW_HOST_DEVICE float sample(std::size_t i) { return float(i * i % 23); }

PLANEFLOW_HOST_DEVICE float energy(pf::Span<const float> window) {
  float sum = 0;
  for (const float value : window) sum += value * value;
  return sum;
}

#ifdef __CUDACC__
__global__ void record(float* recording) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < samples) recording[i] = sample(i);
}

__global__ void energy_kernel(pf::Items<const float> windows, pf::Items<float> energies) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < windows.count()) energies.data()[i] = energy(windows[i]);
}
#endif

struct Energy {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> windows,
                  pf::Items<float> energies) const {
    energy_kernel<<<unsigned(chunk.count / 64 + 1), 64, 0, chunk.stream>>>(windows, energies);
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> windows,
                  pf::Items<float> energies) const {
    for (std::size_t i = 0; i < chunk.count; ++i) energies.data()[i] = energy(windows[i]);
  }
};

#ifdef __CUDACC__
std::shared_ptr<float> device_floats(std::size_t size) {
  float* data = nullptr;
  check(cudaMalloc(&data, size * sizeof(float)), "cudaMalloc");
  return {data, cudaFree};
}

pf::Report on_gpu(pf::Pipeline& pipeline, std::span<float> result) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  const std::shared_ptr<CUstream_st> stream_owner(stream, cudaStreamDestroy);
  const std::shared_ptr<float> recording = device_floats(samples);
  const std::shared_ptr<float> energies = device_floats(count);

  record<<<samples / 256 + 1, 256, 0, stream>>>(recording.get());
  pf::Job job = pipeline.submit({.after = stream}, Energy(),
                                pf::windows(std::span(recording.get(), samples), length, step),
                                pf::output(energies.get(), count, 1));
  job.wait_on(stream);
  check(cudaMemcpyAsync(result.data(), energies.get(), result.size_bytes(), cudaMemcpyDefault,
                        stream),
        "cudaMemcpyAsync");

  check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  return job.wait();
}
#endif

}  // namespace

int main() try {
  std::vector<float> recording(samples);
  for (std::size_t i = 0; i < samples; ++i) recording[i] = sample(i);
  std::vector<float> expected(count);
  for (std::size_t i = 0; i < count; ++i) expected[i] = energy({&recording[i * step], length});

  // The job on host memory, which needs no GPU.
  pf::Pipeline pipeline;
  std::vector<float> energies(count);
  const pf::Report report =
      pipeline.run(Energy(), pf::windows(recording, length, step), pf::output(energies));
  check_result(report, energies == expected);

#ifdef __CUDACC__
  if (pipeline.backend() == pf::Backend::cuda) {
    pf::PinnedArray<float> result(count);
    const pf::Report second = on_gpu(pipeline, result);
    check_result(second, std::vector(result.begin(), result.end()) == expected);
  }
#endif
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
