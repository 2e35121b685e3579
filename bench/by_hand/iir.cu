// A biquad filter over many channels that lie as [channel][time], with its state in a carry.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"
#include "system.hpp"

namespace bench {
namespace iir {
namespace {

constexpr std::size_t channels = 1000;
/// So many different signals repeat over the channels, which keeps the reference short.
constexpr std::size_t signals = 13;
constexpr unsigned warp = 32;

/// A low-pass in transposed direct form II.
struct Biquad {
  float first = 0;
  float second = 0;

  PLANEFLOW_HOST_DEVICE float operator()(float x) {
    const float y = 0.2F * x + first;
    first = 0.4F * x + second + 0.4F * y;
    second = 0.2F * x - 0.2F * y;
    return y;
  }
};

/// A warp for each channel. Its threads move 32 samples at once, and all run the recursion.
__global__ void filter_rows(const float* in, std::size_t in_pitch, float* out,
                            std::size_t out_pitch, std::size_t count, Biquad* states) {
  in += blockIdx.x * in_pitch;
  out += blockIdx.x * out_pitch;
  Biquad state = states[blockIdx.x];
  const auto load = [&](std::size_t at) { return at < count ? in[at] : 0; };
  float next = load(threadIdx.x);
  for (std::size_t first = 0; first < count; first += warp) {
    const float x = next;
    next = load(first + warp + threadIdx.x);
    const unsigned steps = count - first < warp ? unsigned(count - first) : warp;
    float own = 0;
#pragma unroll 8
    for (unsigned step = 0; step < steps; ++step) {
      const float y = state(__shfl_sync(~0U, x, int(step)));
      if (step == threadIdx.x) own = y;
    }
    if (threadIdx.x < steps) out[first + threadIdx.x] = own;
  }
  if (threadIdx.x == 0) states[blockIdx.x] = state;
}

/// For [time][channel]: a thread for each channel.
__global__ void filter_frames(const float* __restrict__ in, float* __restrict__ out,
                              std::size_t count, Biquad* states) {
  const std::size_t channel = blockIdx.x * warp + threadIdx.x;
  if (channel >= channels) return;
  Biquad state = states[channel];
#pragma unroll 32
  for (std::size_t i = 0; i < count; ++i)
    out[i * channels + channel] = state(in[i * channels + channel]);
  states[channel] = state;
}

/// An input and an output, as [channel][time] or transposed.
class Recording {
 public:
  Recording(std::size_t samples, bool is_transposed)
      : length(samples),
        x(touched_array(channels * samples)),
        y(touched_array(x.size())),
        is_transposed_(is_transposed),
        expected_(signals * samples) {
    const auto sample = [](std::size_t channel, std::size_t time) {
      return float((time * time + 37 * (channel % signals) * time) % 101) / 101;
    };
    for (std::size_t signal = 0; signal < signals; ++signal) {
      Biquad filter;
      for (std::size_t time = 0; time < length; ++time)
        expected_[signal * length + time] = filter(sample(signal, time));
    }
    for_every(1, [&](std::size_t i, std::size_t channel, std::size_t time) {
      x[i] = sample(channel, time);
    });
  }

  /// Times an action, and checks a sample of the output that it leaves.
  double checked(const std::string& name, const std::function<void()>& action) {
    constexpr std::size_t step = 997;
    for_every(step, [&](std::size_t i, auto, auto) { y[i] = -1; });
    const double seconds = seconds_of(action);
    std::atomic<bool> is_right = true;
    for_every(step, [&](std::size_t i, std::size_t channel, std::size_t time) {
      if (!(std::abs(y[i] - expected_[channel % signals * length + time]) < 1e-5F))
        is_right = false;
    });
    require(is_right, name);
    return seconds;
  }

  pf::Report run(pf::Pipeline& pipeline) {
    std::vector<Biquad> states(channels);
    if (is_transposed_) {
      return pipeline.run(
          [](const pf::CudaChunk& chunk, pf::Items<const float> in, pf::Items<float> out,
             pf::Span<Biquad> own) {
            filter_frames<<<channels / warp + 1, warp, 0, chunk.stream>>>(in.data(), out.data(),
                                                                          chunk.count, own.data());
          },
          pf::input(x, channels), pf::output(y, channels), pf::carry(states));
    }
    return pipeline.run(
        [](const pf::CudaChunk& chunk, pf::Columns<const float> in, pf::Columns<float> out,
           pf::Span<Biquad> own) {
          filter_rows<<<channels, warp, 0, chunk.stream>>>(in.data(), in.pitch(), out.data(),
                                                           out.pitch(), chunk.count, own.data());
        },
        pf::columns(x, channels), pf::columns(pf::output(y), channels), pf::carry(states));
  }

  const std::size_t length;
  pf::HostArray<float> x;
  pf::HostArray<float> y;

 private:
  template <class Visit>
  void for_every(std::size_t step, const Visit& visit) const {
    in_parallel(x.size(), 1024 * step, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; i += step) {
        is_transposed_ ? visit(i, i % channels, i / channels) : visit(i, i / length, i % length);
      }
    });
  }

  bool is_transposed_;
  std::vector<float> expected_;
};

/// The rival makes 2D copies on three streams, and an event keeps its kernels in order.
void race_pinned(Suite& suite, const std::string& name, Recording& recording) {
  const pf::Registration pinned_x(recording.x);
  const pf::Registration pinned_y(recording.y);
  constexpr std::size_t most = 32768;
  ThreeStreams<float> streams(channels * most);
  const auto states = device_array<Biquad>(channels);
  const Event filtered = new_event();
  const std::size_t pitch = recording.length * sizeof(float);
  const auto enqueue = [&](std::size_t first, std::size_t count, float* buffer,
                           cudaStream_t stream) {
    const std::size_t width = count * sizeof(float);
    const std::size_t padded = divide_up(count, std::size_t{128}) * 128;
    if (first == 0) cuda(cudaMemsetAsync(states.get(), 0, channels * sizeof(Biquad), stream));
    cuda(cudaMemcpy2DAsync(buffer, padded * sizeof(float), &recording.x[first], pitch, width,
                           channels, cudaMemcpyHostToDevice, stream));
    cuda(cudaStreamWaitEvent(stream, filtered.get()));
    filter_rows<<<channels, warp, 0, stream>>>(buffer, padded, buffer, padded, count, states.get());
    cuda(cudaEventRecord(filtered.get(), stream));
    cuda(cudaMemcpy2DAsync(&recording.y[first], pitch, buffer, padded * sizeof(float), width,
                           channels, cudaMemcpyDeviceToHost, stream));
  };
  run_race(suite,
           {name, recording.length, channels * sizeof(float),
            [&](const auto& action) { return recording.checked(name, action); },
            [&](pf::Pipeline& pipeline) { return recording.run(pipeline); },
            [&](std::size_t chunk) { streams.run(recording.length, chunk, enqueue); }, most});
}

/// Staging is as quick as it can be if it takes no longer for columns than for packed items.
void compare_pageable(Suite& suite, const std::string& name, Recording& recording) {
  Recording transposed(recording.length, true);
  pf::Pipeline pipeline(suite.config);
  const auto trial = [&](Recording& own) {
    return [&] { return own.checked(name, [&] { own.run(pipeline); }); };
  };
  const auto times =
      suite.time_in_turn({{name + ": planeflow", trial(recording)},
                          {name + ": planeflow, transposed data", trial(transposed)}},
                         recording.x.size() * sizeof(float), 9);
  suite.figure(name + ", times that of transposed data", times[0] / times[1]);
}

}  // namespace
}  // namespace iir

void iir_filter(Suite& suite, const std::string& name) {
  const std::string pageable = name + ", pageable";
  Lazy<iir::Recording> recording(suite.scaled(250'000), false);
  if (wants_race(suite, name)) iir::race_pinned(suite, name, *recording);
  if (wants_race(suite, pageable)) iir::compare_pageable(suite, pageable, *recording);
}

}  // namespace bench
