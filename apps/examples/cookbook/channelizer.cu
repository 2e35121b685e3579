// A channelizer: a bank of band-pass filters, each of which keeps one sample in 16. The output is
// [channel][time], at a lower rate than the input.

#include <cmath>
#include <numbers>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr int channels = 16;
constexpr int decimation = 16;
constexpr int taps = 4 * decimation;

struct Iq {
  float i = 0;
  float q = 0;
};

Iq turned(double turns, double size = 1) {
  const double angle = 2 * std::numbers::pi * turns;
  return {float(size * std::cos(angle)), float(size * std::sin(angle))};
}

PLANEFLOW_HOST_DEVICE void filter(pf::Items<const Iq> signal, pf::Span<const Iq> filters,
                                  pf::Columns<Iq> bands, unsigned channel, std::size_t column) {
  const Iq* newest = signal.data() + column * decimation;
  Iq sum;
  for (int tap = 0; tap < taps; ++tap) {
    const Iq x = newest[-tap];
    const Iq h = filters.data()[int(channel) * taps + tap];
    sum = {sum.i + x.i * h.i - x.q * h.q, sum.q + x.i * h.q + x.q * h.i};
  }
  bands(channel, column) = sum;
}

#ifdef __CUDACC__
__global__ void filter_kernel(pf::Items<const Iq> signal, pf::Span<const Iq> filters,
                              pf::Columns<Iq> bands) {
  const std::size_t column = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (column < bands.count()) filter(signal, filters, bands, blockIdx.y, column);
}
#endif

struct Channelize {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const Iq> signal,
                  pf::Span<const Iq> filters, pf::Columns<Iq> bands) const {
    const dim3 blocks(unsigned(bands.count() / 256 + 1), channels);
    filter_kernel<<<blocks, 256, 0, chunk.stream>>>(signal, filters, bands);
  }
#endif

  void operator()(const pf::HostChunk& /*chunk*/, pf::Items<const Iq> signal,
                  pf::Span<const Iq> filters, pf::Columns<Iq> bands) const {
    for (unsigned channel = 0; channel < channels; ++channel) {
      for (std::size_t column = 0; column < bands.count(); ++column)
        filter(signal, filters, bands, channel, column);
    }
  }
};

/// A Hann window with a gain of 1, shifted to each channel's centre.
std::vector<Iq> make_filters() {
  std::vector<Iq> filters;
  for (int channel = 0; channel < channels; ++channel) {
    for (int tap = 0; tap < taps; ++tap) {
      const double window = (1.0 - turned(double(tap) / taps).i) / taps;
      filters.push_back(turned(double(channel * tap) / channels, window));
    }
  }
  return filters;
}

}  // namespace

int main() try {
  // A tone at the centre of one channel.
  constexpr std::size_t busy = 5;
  std::vector<Iq> signal(1'000'003);
  for (std::size_t i = 0; i < signal.size(); ++i) signal[i] = turned(double(busy * i) / channels);
  const std::vector<Iq> filters = make_filters();

  pf::Pipeline pipeline;
  const std::size_t length = (signal.size() + decimation - 1) / decimation;
  std::vector<Iq> bands(channels * length);
  const pf::Report report =
      pipeline.run(Channelize(), pf::input(signal).halo(taps - 1, 0), pf::constant(filters),
                   pf::columns(pf::output(bands), channels).per(decimation));

  // Once the filters are full, that channel is 1 and all others are 0.
  bool is_right = true;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const float error = std::hypot(bands[i].i - (i / length == busy ? 1.0F : 0.0F), bands[i].q);
    is_right = is_right && (i % length < taps / decimation || error < 1e-4F);
  }
  check_result(report, is_right);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
