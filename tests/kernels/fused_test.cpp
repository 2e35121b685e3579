// The fused CUDA kernels, each against the host, which the other tests hold to the libraries.

#include <planeflow/cwt.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

using Signals = std::vector<std::vector<float>>;

class Fused : public GpuTest {
 protected:
  /// `tolerance` is a share of each plane's largest value.
  static void expect_as_on_host(const Chain& chain, const Signals& signals, float tolerance = 1e-5F,
                                const Config& config = {}) {
    Rig host(Machine::host);
    Rig gpu(Machine::gpu, config);
    std::size_t total = 0;
    for (const auto& signal : signals) total += chain.shape(signal.size()).size();
    std::vector<float> planes(total, NAN);
    generate(*gpu, chain, input(signals), planes);
    std::vector<float> on_host(total, NAN);
    generate(*host, chain, input(signals), on_host);
    for (std::size_t first = 0; const auto& signal : signals) {
      const auto expected = std::span(on_host).subspan(first, chain.shape(signal.size()).size());
      EXPECT_LE(error_of(&planes[first], expected), tolerance)
          << "of " << signal.size() << " samples";
      first += expected.size();
    }
  }

  static Signals of_lengths(const std::vector<std::size_t>& lengths) {
    Signals signals;
    for (const std::size_t length : lengths) signals.push_back(signal_of(length, signals.size()));
    return signals;
  }

  static constexpr Coefficients kinds[] = {Coefficients::magnitude, Coefficients::power,
                                           Coefficients::real, Coefficients::complex};
};

TEST_F(Fused, ScalogramRowsOfEveryReachEqualTheHosts) {
  for (const Coefficients kind : kinds) {
    Scalogram scalogram{.scales = geometric(2, 5000, 17), .precision = 12};
    scalogram.coefficients = kind;
    expect_as_on_host(scalogram, of_lengths({70'001}));
  }
  expect_as_on_host(Scalogram{.scales = geometric(2, 3000, 9), .precision = 12},
                    of_lengths({257, 300, 4096, 4097, 9000}));
}

// A wavelet with so few periods has an integral that ends far from 0.
TEST_F(Fused, TheTapAtTheFarEndOfALongFilterIsKept) {
  const Scalogram scalogram{geometric(100, 2000, 7), "cmor0.5-0.5", 12};
  expect_as_on_host(scalogram, of_lengths({40'000, 3000}));
  expect_as_on_host(scalogram, of_lengths({200'000}), 1e-5F, {.chunk_size = 512 * KiB});
  expect_as_on_host(Scalogram{{150, 700}, "mexh", 5}, of_lengths({20'000}));
}

TEST_F(Fused, WideAndNarrowCwtRowsEqualTheHostsAtEveryEdge) {
  const std::vector<double> rows = geometric(1e-4, 0.5, 15);
  for (const Coefficients kind : kinds) {
    expect_as_on_host(Cwt{.frequencies = rows, .coefficients = kind}, of_lengths({50'003}));
    expect_as_on_host(
        Cwt{.frequencies = geometric(1e-3, 0.02, 5), .coefficients = kind, .derivative = true},
        of_lengths({150'001, 5000}));
  }
  for (const Edge edge : {Edge::zeros, Edge::reflect, Edge::nearest}) {
    expect_as_on_host(Cwt{.frequencies = rows, .wavelet = Cwt::Wavelet::morlet, .edge = edge},
                      of_lengths({257, 4096, 8191, 12'000}));
  }
  expect_as_on_host(Cwt{.frequencies = rows}, of_lengths({300'000}));
  expect_as_on_host(Cwt{.frequencies = rows}, of_lengths({150'001}), 1e-5F,
                    {.chunk_size = 512 * KiB});
  expect_as_on_host(Cwt{}, of_lengths({600, 900, 1500}));
}

TEST_F(Fused, RowsThatAreSummedForAResizeEqualThoseThatAreStored) {
  const Signals signals = of_lengths({20'000, 17'777, 20'000});
  for (const Coefficients kind : {Coefficients::magnitude, Coefficients::power}) {
    const Cwt cwt{.frequencies = geometric(5e-4, 0.5, 9), .coefficients = kind};
    expect_as_on_host(cwt | Resize{9, 224}, signals);
    // The signals swell, so their first pieces lie below the range and are summed again.
    expect_as_on_host(cwt | Decibels{.range = 30} | Resize{5, 2000}, signals, 1e-4F);
    expect_as_on_host(
        cwt | Decibels{.reference = Decibels::max, .range = 50} | Resize{20, 3} | Range{-40, 0},
        signals, 1e-4F);
  }
  expect_as_on_host(Scalogram{.scales = geometric(2, 900, 7), .precision = 12} |
                        Decibels{.floor = 1e-3, .range = {}} | Resize{7, 100},
                    signals, 1e-4F);
  expect_as_on_host(Cwt{} | Decibels{.range = 40} | Resize{16, 16},
                    {std::vector<float>(700), signal_of(500), signal_of(1100)}, 1e-4F);
}

TEST_F(Fused, PointwiseStepsAfterAWaveletTransformEqualTheHosts) {
  const Cwt cwt{.frequencies = geometric(1e-3, 0.5, 6)};
  const Signals signals = of_lengths({9000, 8192});
  expect_as_on_host(cwt | Decibels{.range = 30} | Rescale{2, 1}, signals, 1e-4F);
  expect_as_on_host(cwt | Decibels{.floor = 1e-3, .range = {}} | Range{-50, -20}, signals, 1e-4F);
  expect_as_on_host(cwt | Range{0.01, 1} | Rescale{-3, 0}, signals);
}

TEST_F(Fused, FramesOfEverySizeEqualTheHostsWhereverTheyLie) {
  // The odd length leaves the signals after it unaligned.
  const Signals signals = of_lengths({30'000, 2049, 25'000});
  for (const std::size_t size : {256U, 400U, 512U, 1024U, 2048U}) {
    SCOPED_TRACE(size);
    expect_as_on_host(Spectrogram{.n_fft = size, .hop = size / 4}, signals);
    expect_as_on_host(Spectrogram{.n_fft = size,
                                  .hop = 161,
                                  .power = 1,
                                  .mels = 40,
                                  .sample_rate = 16'000,
                                  .win_length = size - 55,
                                  .edge = Edge::reflect},
                      signals);
    expect_as_on_host(
        Spectrogram{.n_fft = size, .hop = 200, .remove_dc = true, .preemphasis = 0.9} |
            Decibels{.range = 30},
        signals, 1e-4F, {.chunk_size = 128 * KiB});
  }
}

}  // namespace
}  // namespace planeflow::test
