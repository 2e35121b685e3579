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

  static std::size_t draw(std::size_t key, std::size_t index) {
    return pattern(key + (std::size_t(GTEST_FLAG_GET(random_seed)) << 20U), index) >> 8U;
  }

  /// With a drawn hop, window and length, as bins and as mels.
  static void expect_drawn_frames(Pipeline& host, Pipeline& gpu, std::size_t size) {
    Spectrogram spectrogram{.n_fft = size,
                            .hop = 1 + size / 8 + draw(size, 1) % (size / 2),
                            .power = 1 + draw(size, 2) % 2,
                            .sample_rate = 16'000,
                            .window_kind = Spectrogram::WindowKind::hamming,
                            .win_length = size - draw(size, 3) % 2 * (draw(size, 4) % (size - 1)),
                            .edge = draw(size, 5) % 2 == 0 ? Edge::zeros : Edge::reflect};
    const std::vector<float> signal = signal_of(4 * size + draw(size, 6) % 9000);
    for (int turn = 0; turn < 2; ++turn, spectrogram.mels = 1 + draw(size, 7) % 128) {
      EXPECT_LE(error_of(plane_of(gpu, spectrogram, signal), plane_of(host, spectrogram, signal)),
                1e-5)
          << Chain(spectrogram).recipe();
    }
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

TEST_F(Fused, FramesOfEveryMethodEqualTheHostsWhereverTheyLie) {
  // The odd length leaves the signals after it unaligned.
  const Signals signals = of_lengths({30'000, 2049, 25'000});
  // Two and three passes, an odd size, direct passes, an even and an odd chirp, cuFFT after
  // an even and an odd radix, and a long chirp.
  for (const std::size_t size :
       {256U, 400U, 2048U, 675U, 696U, 323U, 502U, 1009U, 65'536U, 39'375U, 20'011U}) {
    SCOPED_TRACE(size);
    expect_as_on_host(Spectrogram{.n_fft = size, .hop = size / 4}, signals);
    expect_as_on_host(Spectrogram{.n_fft = size,
                                  .hop = 161 + size / 8 * 2,
                                  .power = 1,
                                  .mels = 40,
                                  .sample_rate = 16'000,
                                  .win_length = size - 55,
                                  .edge = Edge::reflect},
                      signals);
    expect_as_on_host(
        Spectrogram{.n_fft = size, .hop = 200 + size / 4, .remove_dc = true, .preemphasis = 0.9} |
            Decibels{.range = 30},
        signals, 1e-4F, {.chunk_size = 128 * KiB});
  }
}

TEST_F(Fused, FramesOfEverySizeWithoutAFactorAboveFiveEqualTheHosts) {
  Rig host(Machine::host);
  Rig gpu(Machine::gpu);
  for (std::size_t fives = 1; fives <= 16'384; fives *= 5) {
    for (std::size_t odd = fives; odd <= 16'384; odd *= 3) {
      for (std::size_t size = odd; size <= 16'384; size *= 2) {
        if (size > 1) expect_drawn_frames(*host, *gpu, size);
      }
    }
  }
}

TEST_F(Fused, FramesOfDrawnSizesEqualTheHosts) {
  Rig host(Machine::host);
  Rig gpu(Machine::gpu);
  for (std::size_t least = 2; least < 300'000; least += 1 + least / 4)
    expect_drawn_frames(*host, *gpu, least + draw(least, 0) % (1 + least / 4));
}

// Few frames, so that Compute Sanitizer's racecheck takes seconds.
TEST_F(Fused, AFewFramesOfEachKernelEqualTheHosts) {
  for (const std::size_t size : {48U, 1080U, 323U, 502U, 20'011U, 39'375U, 65'536U}) {
    SCOPED_TRACE(size);
    const Signals signals = of_lengths({2 * size, 3 * size});
    expect_as_on_host(Spectrogram{.n_fft = size, .hop = size / 2, .edge = Edge::reflect}, signals);
    expect_as_on_host(
        Spectrogram{
            .n_fft = size, .hop = size / 2, .mels = 9, .sample_rate = 8000, .remove_dc = true},
        signals);
  }
}

TEST_F(Fused, FramesHaveTheSameBitsHoweverTheJobIsCut) {
  Rig whole(Machine::gpu);
  Rig cut(Machine::gpu, {.chunk_size = 4 * KiB});
  const std::vector<float> signal = signal_of(40'000);
  for (const std::size_t size : {48U, 375U, 696U, 1009U, 4096U}) {
    Spectrogram spectrogram{.n_fft = size, .hop = size / 3, .sample_rate = 16'000};
    EXPECT_EQ(plane_of(*cut, spectrogram, signal), plane_of(*whole, spectrogram, signal)) << size;
    spectrogram.mels = 10;
    EXPECT_EQ(plane_of(*cut, spectrogram, signal), plane_of(*whole, spectrogram, signal)) << size;
  }
}

TEST_F(Fused, LongFramesLoseAnOffsetAsOnTheHost) {
  for (const std::size_t size : {96'000U, 7U * 11U * 1024U, 70'001U}) {
    Signals signals = of_lengths({3 * size});
    for (float& sample : signals[0]) sample += 100;
    for (const std::size_t window : {size, size - 1000}) {
      expect_as_on_host(Spectrogram{.n_fft = size,
                                    .hop = size / 2,
                                    .win_length = window,
                                    .edge = Edge::reflect,
                                    .remove_dc = true},
                        signals);
    }
  }
}

TEST_F(Fused, WaveletsOfShortSignalsOfDrawnLengthsEqualTheHosts) {
  const Edge edges[] = {Edge::zeros, Edge::reflect, Edge::nearest};
  for (std::size_t least = 9; least <= 4096; least += 1 + least / 3) {
    const std::size_t length = least + draw(least, 0) % (1 + least / 3);
    const Signals alike = of_lengths(std::vector(2 + 2000 / length, length));
    const Coefficients kind = kinds[draw(least, 1) % 4];
    expect_as_on_host(Cwt{.edge = edges[draw(least, 2) % 3], .coefficients = kind}, alike);
    Scalogram scalogram{.scales = geometric(300, 2, 7), .precision = 12};
    scalogram.coefficients = kind;
    expect_as_on_host(scalogram, alike);
  }
}

TEST_F(Fused, WaveletsThatPassAnOffsetEqualTheHosts) {
  // Near half the rate, a wide spectrum folds back on 0.
  Signals signals = of_lengths({72, 80, 160, 1000});
  for (float& sample : signals[2]) sample += 3;
  for (const bool derivative : {false, true}) {
    for (const std::vector<float>& signal : signals) {
      expect_as_on_host(Cwt{.frequencies = geometric(0.5, 0.05, 9),
                            .wavelet = Cwt::Wavelet::morlet,
                            .cycles = {2},
                            .coefficients = Coefficients::complex,
                            .derivative = derivative},
                        {signal});
    }
  }
}

TEST_F(Fused, ManyTinySignalsInSeveralBatchesEqualTheHosts) {
  Rig host(Machine::host);
  Rig gpu(Machine::gpu);
  constexpr std::size_t count = 50'000;
  constexpr std::size_t length = 24;
  std::vector<float> signals(count * length);
  for (std::size_t i = 0; i < signals.size(); ++i) signals[i] = float(pattern(0, i) % 100);
  for (const Chain& chain : {Chain(Cwt{}), Chain(Spectrogram{.n_fft = 16, .hop = 8})}) {
    std::vector<float> expected(count * chain.shape(length).size(), NAN);
    std::vector<float> planes = expected;
    generate(*host, chain, input(signals, length), expected);
    generate(*gpu, chain, input(signals, length), planes);
    EXPECT_LE(error_of(planes, expected), 1e-5) << chain.name();
  }
}

TEST_F(Fused, ShortSignalsOfUnequalLengthsEqualTheHostsInAnyTilesAndAfterAnySteps) {
  const Signals signals = of_lengths({100, 64, 129, 77, 256, 200, 1000, 700, 4096, 3000, 31});
  expect_as_on_host(Cwt{}, signals);
  expect_as_on_host(Cwt{.derivative = true}, signals, 1e-5F, {.chunk_size = 8 * KiB});
  expect_as_on_host(Cwt{} | Decibels{.range = 30}, signals, 1e-4F);
  expect_as_on_host(Cwt{} | Decibels{.range = 30} | Resize{8, 4}, signals, 1e-4F);
  // The first rows are too long for the kernel of short signals.
  expect_as_on_host(Cwt{.frequencies = geometric(1e-3, 0.4, 9)} | Range{0.01, 1}, signals);
}

}  // namespace
}  // namespace planeflow::test
