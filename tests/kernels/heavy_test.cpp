// The heavy planes, and complex samples. reference_test.cpp holds them to their definitions.

#include <complex>
#include <numbers>

#include <planeflow/ambiguity.hpp>
#include <planeflow/mtf.hpp>
#include <planeflow/synchrosqueeze.hpp>
#include <planeflow/wigner.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Heavy, Machine::host, Machine::gpu);

using Iq = std::complex<float>;
constexpr double whole_turn = 2 * std::numbers::pi;

template <class Number = float>
std::vector<std::complex<Number>> iq_tone(double cycles_per_sample, std::size_t length) {
  std::vector<std::complex<Number>> tone;
  for (std::size_t i = 0; i < length; ++i) {
    tone.emplace_back(std::polar(1.0, whole_turn * cycles_per_sample * double(i)));
  }
  return tone;
}

std::vector<float> real_tone(double cycles_per_sample, std::size_t length) {
  std::vector<float> tone;
  for (const Iq z : iq_tone(cycles_per_sample, length)) tone.push_back(z.real());
  return tone;
}

std::vector<Iq> iq_noise(std::size_t length, std::size_t seed) {
  const std::vector<float> re = signal_of(length, seed);
  const std::vector<float> im = signal_of(length, seed + 100);
  std::vector<Iq> pairs;
  for (std::size_t i = 0; i < length; ++i) pairs.emplace_back(re[i], im[i]);
  return pairs;
}

struct Peak {
  double position;
  float value;
};

/// Of the middle column, on the axis of the rows.
template <class Sample>
Peak peak_of_rows(Pipeline& pipeline, Chain chain, const std::vector<Sample>& signal) {
  chain = chain.for_samples(dtype_of<Sample>);
  const auto [rows, columns, channels] = chain.shape(signal.size());
  const std::vector<float> plane = plane_of(pipeline, chain, signal);
  std::vector<float> middle;
  for (std::size_t row = 0; row < rows; ++row) middle.push_back(plane[row * columns + columns / 2]);
  const auto top = std::ranges::max_element(middle);
  return {chain.axes(signal.size()).rows.at(std::size_t(top - middle.begin())), *top};
}

/// The share of the values that differ by more than 1e-4 of the peak.
double strays_of(const std::vector<float>& got, const std::vector<float>& expected) {
  float peak = 0;
  for (const float value : expected) peak = std::fmax(peak, std::abs(value));
  std::size_t strays = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    strays += std::abs(got[i] - expected[i]) <= 1e-4F * peak ? 0 : 1;
  }
  return double(strays) / double(got.size());
}

template <class Sample>
void expect_as_alone(Pipeline& pipeline, Chain chain,
                     const std::vector<std::vector<Sample>>& signals) {
  SCOPED_TRACE(chain.recipe());
  chain = chain.for_samples(dtype_of<Sample>);
  Rig alone(Machine::host, {.chunk_size = GiB, .host_threads = 1});
  std::vector<float> expected;
  for (const auto& signal : signals) {
    const std::vector<float> plane = plane_of(*alone, chain, signal);
    expected.insert(expected.end(), plane.begin(), plane.end());
  }
  std::vector<float> got(expected.size(), NAN);
  generate(pipeline, chain, input(signals), got);
  EXPECT_LE(strays_of(got, expected), chain.name() == "synchrosqueeze" ? 0.002 : 0);
  EXPECT_TRUE(std::ranges::all_of(got, [](float value) { return std::isfinite(value); }));
}

TEST_P(Heavy, APlaneIsTheSameInAnyBatchOrTile) {
  const Decibels levels{.reference = Decibels::max, .range = 20};
  const std::vector<Chain> of_either{
      Wigner{}, Standardize{} | Wigner{33, 21, 5} | levels | Resize{9, 40}, Ambiguity{},
      Window{64, 50} | Standardize{} | Ambiguity{17, 70},
      Standardize{} | Spectrogram{.n_fft = 30, .hop = 2, .edge = Edge::reflect} | levels};
  const std::vector<Chain> of_real{
      Synchrosqueeze{},
      Standardize{} | Synchrosqueeze{geometric(0.4, 0.02, 21)} | Resize{7, 30},
      Mtf{},
      Mtf{40, 5, Mtf::Strategy::uniform},
      Recurrence{.dimension = 2, .percentage = 30},
      Spectrogram{.n_fft = 64, .hop = 2, .mels = 12, .sample_rate = 8000} | Mfcc{7}};
  for (const std::size_t chunk_size : {700UL, 20 * KiB, 64 * MiB}) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    for (const std::vector<std::size_t>& lengths :
         {std::vector{90UL, 90UL, 90UL}, {97UL, 80UL, 128UL}}) {
      std::vector<std::vector<float>> real;
      std::vector<std::vector<Iq>> iq;
      for (const std::size_t length : lengths) {
        real.push_back(signal_of(length, real.size()));
        iq.push_back(iq_noise(length, iq.size()));
      }
      for (const Chain& chain : of_either) expect_as_alone(*rig, chain, iq);
      for (const Chain& chain : of_either) expect_as_alone(*rig, chain, real);
      for (const Chain& chain : of_real) expect_as_alone(*rig, chain, real);
    }
  }
}

// A GPU keeps the FFTs of 256 to 4,096 bins in shared memory, if their size is a power of two.
TEST_P(Heavy, EachSizeOfFftGivesTheSamePlaneInAnyTile) {
  const std::vector<std::vector<Iq>> signals{iq_noise(301, 0), iq_noise(301, 1), iq_noise(70, 2)};
  for (const std::size_t chunk_size : {150 * KiB, 64 * MiB}) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    for (const std::size_t bins : {256U, 512U, 1024U, 2048U, 4096U, 8192U}) {
      for (const Chain& chain :
           {Chain(Wigner{bins}), {Wigner{bins, 51, 3}}, {Ambiguity{bins, 20}}}) {
        expect_as_alone(*rig, chain, signals);
      }
    }
  }
}

// On a GPU these go through the scratch in slabs: of several planes, and of part of one.
TEST_P(Heavy, AnAmbiguityOfManyBinsIsTheSameInAnySlab) {
  for (const std::size_t budget : {8 * MiB, GiB}) {
    Rig rig(GetParam(), {.device_budget = budget});
    expect_as_alone(*rig, Ambiguity{2048}, std::vector(1, signal_of(2100)));
    expect_as_alone(*rig, Ambiguity{2048, 301},
                    std::vector{iq_noise(290, 0), iq_noise(290, 1), iq_noise(290, 2)});
  }
}

TEST_P(Heavy, APlaneLargerThanTheDeviceBudgetComesOutTheSame) {
  Rig rig(GetParam(), {.device_budget = 12 * MiB});
  for (const Chain& chain :
       {Chain(Wigner{}), Chain(Ambiguity{}), Chain(Mtf{}), Chain(Recurrence{.percentage = 5})}) {
    expect_as_alone(*rig, chain, std::vector(1, signal_of(2000)));
  }
  expect_as_alone(*rig, Synchrosqueeze{geometric(0.01, 0.5, 100)},
                  std::vector(1, signal_of(40'000)));
}

// On a GPU the long signals have interpolated rows, and the many rows outgrow shared memory.
TEST_P(Heavy, SqueezedPlanesOfLongSignalsAndOfManyRowsAreAsAlone) {
  Rig rig(GetParam(), {});
  expect_as_alone(*rig, Synchrosqueeze{geometric(0.001, 0.5, 70)},
                  std::vector{signal_of(20'001, 0), signal_of(20'001, 1), signal_of(20'001, 2)});
  expect_as_alone(*rig, Synchrosqueeze{geometric(0.5, 0.02, 1001)},
                  std::vector{signal_of(333, 0), signal_of(333, 1)});
}

TEST_P(Heavy, ASqueezedSineIsOneRowOfItsAmplitude) {
  Rig rig(GetParam(), {});
  for (const Cwt::Wavelet wavelet : {Cwt::Wavelet::morse, Cwt::Wavelet::morlet}) {
    const Synchrosqueeze squeezed{
        .frequencies = geometric(10, 320, 81), .sample_rate = 1000, .wavelet = wavelet};
    const Peak peak = peak_of_rows(*rig, squeezed, real_tone(0.0807, 4000));
    EXPECT_NEAR(peak.position, 80, 1e-6);
    EXPECT_NEAR(peak.value, 1, 1e-3);
  }
}

TEST_P(Heavy, TheAxesSayWhereAToneIs) {
  Rig rig(GetParam(), {});
  const Chain wigner = Chain(Wigner{100}).with_sample_rate(1000);
  EXPECT_NEAR(peak_of_rows(*rig, wigner, real_tone(0.125, 400)).position, 125, 1e-6);
  for (const std::size_t n_fft : {40U, 25U}) {
    const Spectrogram spectrogram{.n_fft = n_fft, .hop = 10, .sample_rate = 1000};
    EXPECT_NEAR(peak_of_rows(*rig, spectrogram, iq_tone(-0.2, 400)).position, -200, 1e-6);
    const Peak origin = peak_of_rows(*rig, Ambiguity{n_fft}, iq_noise(25, 0));
    EXPECT_NEAR(origin.position, 0, 1e-9);
    EXPECT_NEAR(origin.value, 1, 1e-6);
  }
  EXPECT_DOUBLE_EQ(Chain(Ambiguity{8, 5}).with_sample_rate(10).axes(20).columns.at(0), -0.5);
}

TEST_P(Heavy, ComplexSamplesAreStandardisedAndResampledAsNumbers) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  const Chain plain =
      Chain(Spectrogram{.n_fft = 16, .hop = 16, .power = 1}).for_samples(dtype_of<Iq>);
  auto shifted = iq_tone<double>(0.25, 4000);
  for (auto& z : shifted) z = 3.0 * z + std::complex(1e9, -2e9);
  EXPECT_LE(error_of(plane_of(*rig, Standardize{} | plain, shifted),
                     plane_of(*rig, plain, iq_tone(0.25, 4000))),
            1e-5);
  if (!PLANEFLOW_HAS_SOXR) return;
  const Chain halved = (Resample{500} | plain).with_sample_rate(1000);
  const Peak peak = peak_of_rows(*rig, halved, iq_tone<double>(-0.125, 4000));
  EXPECT_NEAR(peak.position, -125, 1e-6);
  EXPECT_NEAR(peak.value, 8, 1e-3);
}

TEST_P(Heavy, MfccTakesDecibelsUnlessThePlaneHasThem) {
  Rig rig(GetParam(), {});
  const Spectrogram mels{.n_fft = 256, .hop = 64, .mels = 20, .sample_rate = 8000};
  const std::vector<float> signal = signal_of(30'000);
  EXPECT_LE(error_of(plane_of(*rig, mels | Mfcc{13}, signal),
                     plane_of(*rig, mels | Decibels{} | Mfcc{13}, signal)),
            1e-6);
}

TEST_P(Heavy, WhatHasNoPlaneIsRefusedByItsCause) {
  Rig rig(GetParam(), {});
  const auto refuses = [](const auto& action, const std::string& cause) {
    try {
      action();
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
      return;
    }
    ADD_FAILURE() << "no error: " << cause;
  };
  const auto of_shape = [&](const auto& link, std::size_t length, const std::string& cause) {
    refuses([&] { return Chain(link).shape(length); }, cause);
  };
  of_shape(Wigner{.lag_window = 8}, 10, "lag_window is 8; it must be odd");
  of_shape(Wigner{.time_window = 2}, 10, "time_window is 2; it must be odd");
  of_shape(Wigner{8}, (1U << 24U) + 1, "`Window`");
  of_shape(Ambiguity{8, 8}, (1U << 24U) + 1, "`Window`");
  of_shape(Synchrosqueeze{{{0.1, 0.2, 0.3}}}, 10, "geometric");
  of_shape(Synchrosqueeze{{{0.1}}}, 10, "two or more");
  of_shape(Mtf{11}, 10, "size is 11");
  of_shape(Recurrence{.threshold = 1, .percentage = 1}, 10, "give one of them");
  of_shape(Gaf{.sample_range = std::array{0.5, 0.5}}, 10, "MIN below MAX");
  of_shape(Gaf{.sample_range = std::array{0.0, 2.0}}, 10, "-1 to 1");
  of_shape(Gaf{} | Mfcc{11}, 10, "11 to 16384 rows");
  const Gaf unscaled{.sample_range = std::nullopt};
  refuses([&] { return Standardize{} | unscaled; }, "sample_range");
  refuses([&] { plane_of(*rig, unscaled, std::vector{0.0F, -1.5F}); }, "sample 1 is -1.5");

  std::vector<Iq> iq = iq_noise(10, 0);
  refuses([&] { plane_of(*rig, Synchrosqueeze{}, iq); }, "synchrosqueeze takes no complex samples");
  refuses([&] { plane_of(*rig, Spectrogram{.mels = 4, .sample_rate = 100}, iq); },
          "for real samples");
  iq[7].imag(NAN);
  refuses([&] { plane_of(*rig, Wigner{}, iq); }, "sample 7 is NaN");
}

}  // namespace
}  // namespace planeflow::test
