#include "plain_cuda.hpp"
#include "scale.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

constexpr std::size_t item_length = 4096;

struct Heavy {
  unsigned rounds;
  float one = 1;

  PLANEFLOW_HOST_DEVICE float operator()(float x) const {
    for (unsigned round = 0; round < rounds; ++round) x = x * one + one;
    return x;
  }
};

__global__ void heavy_alone(Heavy heavy, float* data, std::size_t size) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += step)
    data[i] = heavy(data[i]);
}

/// Each value is the sum of `taps` values from all over its item.
__global__ void reread(pf::Items<const float> in, pf::Items<float> out, unsigned taps) {
  const std::size_t item = blockIdx.x / (item_length / blockDim.x);
  const std::size_t i = blockIdx.x % (item_length / blockDim.x) * blockDim.x + threadIdx.x;
  float sum = 0;
  for (std::size_t k = 0; k < taps; ++k) sum += in[item][(i + 257 * k) % item_length];
  out[item][i] = sum;
}

}  // namespace

Vectors::Vectors(std::size_t size, bool pinned)
    : x(divide_up(size, item_length) * item_length), y(x.size()) {
  in_parallel(x.size(), 2 * MiB / sizeof(float), [this](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) y[i] = x[i] = float(i % 10'007);
  });
  if (!pinned) return;
  pins_.emplace_back(x);
  pins_.emplace_back(y);
}

double Vectors::checked(const std::function<void()>& action,
                        const std::function<float(std::size_t)>& expected) {
  return checked_sample(std::span(y), spoilt, action, expected);
}

Vectors::Kernel Vectors::light() {
  return {[this](pf::Pipeline& pipeline) {
            return pipeline.run(pf::elementwise(examples::Scale()), pf::input(x), pf::output(y));
          },
          [this](std::size_t i) { return examples::Scale()(x[i]); }};
}

Vectors::Kernel Vectors::heavy(unsigned rounds) {
  return {[this, rounds](pf::Pipeline& pipeline) {
            return pipeline.run(pf::elementwise(Heavy{rounds}), pf::input(x), pf::output(y));
          },
          [this, rounds](std::size_t i) { return x[i] + float(rounds); }};
}

Vectors::Kernel Vectors::rereading(unsigned taps) {
  const auto stage = [taps](const pf::CudaChunk& chunk, pf::Items<const float> in,
                            pf::Items<float> out) {
    reread<<<in.element_count() / 256, 256, 0, chunk.stream>>>(in, out, taps);
  };
  return {[this, stage](pf::Pipeline& pipeline) {
            return pipeline.run(stage, pf::input(x, item_length), pf::output(y, item_length));
          },
          [this, taps](std::size_t i) {
            float sum = 0;
            for (std::size_t k = 0; k < taps; ++k)
              sum += x[i - i % item_length + (i + 257 * k) % item_length];
            return sum;
          }};
}

Trial Vectors::trial(pf::Pipeline& pipeline, const Kernel& kernel) {
  return
      [this, &pipeline, kernel] { return checked([&] { kernel.run(pipeline); }, kernel.expected); };
}

std::pair<unsigned, double> Vectors::calibrate(double seconds) {
  const auto data = device_array<float>(x.size());
  cuda(cudaMemcpy(data.get(), x.data(), bytes(), cudaMemcpyDefault));
  const auto alone = [&](unsigned rounds) {
    return seconds_of([&] {
      heavy_alone<<<1U << 16U, 256>>>(Heavy{rounds}, data.get(), x.size());
      cuda(cudaDeviceSynchronize());
    });
  };
  unsigned rounds = 1000;
  for (int step = 0; step < 4; ++step) rounds = unsigned(rounds * seconds / alone(rounds)) + 1;
  return {rounds, alone(rounds)};
}

TinyItems::TinyItems(std::size_t count) : in(count), out(count) {
  for (std::size_t i = 0; i < count; ++i)
    in[i].assign(shortest + i * 7919 % (longest - shortest + 1), float(i));
  out = in;
  for (const auto& item : in) size += item.size();
}

pf::Report TinyItems::run(pf::Pipeline& pipeline) {
  return pipeline.run(pf::elementwise(examples::Scale()), pf::input(in), pf::output(out));
}

double TinyItems::checked(const std::function<void()>& action) {
  for (auto& item : out) item.back() = -1;
  const double seconds = seconds_of(action);
  for (std::size_t i = 0; i < out.size(); ++i)
    require(out[i].back() == examples::Scale()(float(i)), "tiny items");
  return seconds;
}

}  // namespace bench
