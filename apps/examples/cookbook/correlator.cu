// A radio telescope's correlator. An item is one moment's spectra, [channel][antenna], and the
// result is the sum of each pair's products, [channel][antenna][antenna].

#include <complex>
#include <cstdint>
#include <vector>

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t channels = 64;
constexpr std::size_t antennas = 48;

struct Voltage {
  std::int8_t real;
  std::int8_t imag;
};
using Visibility = std::complex<float>;

/// Sets one visibility to its sum over the chunk. A kernel cannot call `std::complex`'s members.
PLANEFLOW_HOST_DEVICE void correlate(pf::Items<const Voltage> spectra, pf::Span<Visibility> sums,
                                     std::size_t index) {
  const std::size_t channel = index / (antennas * antennas);
  float real = 0;
  float imag = 0;
  for (std::size_t time = 0; time < spectra.count(); ++time) {
    const Voltage a = spectra[time][index / antennas];
    const Voltage b = spectra[time][channel * antennas + index % antennas];
    real += float(a.real * b.real + a.imag * b.imag);
    imag += float(a.imag * b.real - a.real * b.imag);
  }
  auto* parts = reinterpret_cast<float*>(&sums[index]);
  parts[0] = real;
  parts[1] = imag;
}

#ifdef __CUDACC__
__global__ void correlate_all(pf::Items<const Voltage> spectra, pf::Span<Visibility> sums) {
  correlate(spectra, sums, std::size_t{blockIdx.x} * blockDim.x + threadIdx.x);
}
#endif

struct Correlator {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const Voltage> spectra,
                  pf::Span<Visibility> sums) const {
    correlate_all<<<sums.size() / 256, 256, 0, chunk.stream>>>(spectra, sums);
  }
#endif

  void operator()(const pf::HostChunk& /*chunk*/, pf::Items<const Voltage> spectra,
                  pf::Span<Visibility> sums) const {
    for (std::size_t index = 0; index < sums.size(); ++index) correlate(spectra, sums, index);
  }
};

/// One source, whose phase turns by a quarter from each antenna to the next in channel 1, by two
/// quarters in channel 2, and so on.
std::complex<float> phase(std::size_t channel, std::size_t antenna, std::size_t time) {
  const std::size_t quarters = (channel * antenna + time * time / 3) % 4;
  return (quarters % 2 == 0 ? Visibility(1, 0) : Visibility(0, 1)) * (quarters < 2 ? 1.0F : -1.0F);
}

}  // namespace

int main() try {
  constexpr std::size_t moments = 1000;
  std::vector<Voltage> spectra(moments * channels * antennas);
  for (std::size_t i = 0; i < spectra.size(); ++i) {
    const auto value = phase(i / antennas % channels, i % antennas, i / (channels * antennas));
    spectra[i] = {std::int8_t(value.real()), std::int8_t(value.imag())};
  }

  pf::Pipeline pipeline;
  std::vector<Visibility> sums(channels * antennas * antennas);
  const pf::Report report =
      pipeline.run(Correlator(), pf::input(spectra, channels * antennas), pf::accumulate(sums));

  bool is_right = true;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::size_t channel = i / (antennas * antennas);
    const Visibility each =
        phase(channel, i / antennas % antennas, 0) * std::conj(phase(channel, i % antennas, 0));
    is_right = is_right && sums[i] == float(moments) * each;
  }
  check_result(report, is_right);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
