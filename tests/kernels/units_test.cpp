// Signals in very small units, on large offsets, and with NaN in a GPU's memory.

#include <numeric>

#include <planeflow/ambiguity.hpp>
#include <planeflow/cwt.hpp>
#include <planeflow/mtf.hpp>
#include <planeflow/synchrosqueeze.hpp>
#include <planeflow/wigner.hpp>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

PLANEFLOW_TEST_ON(Units, Machine::host, Machine::gpu);
PLANEFLOW_TEST_ON(DeviceSamples, Machine::gpu);

/// Whole planes, and planes in tiles.
constexpr std::array whole_and_tiled{GiB, 4 * KiB};
const Spectrogram frame_powers{.n_fft = 256, .hop = 64};

template <class Sample = float>
std::vector<Sample> in_unit(double gain, double offset = 0, std::size_t length = 6000) {
  std::vector<Sample> samples;
  for (const float x : signal_of(length)) samples.push_back(Sample(x * gain + offset));
  return samples;
}

float largest_difference(std::span<const float> got, std::span<const float> wanted,
                         double shift = 0) {
  float largest = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto difference = float(std::abs(got[i] - shift - wanted[i]));
    if (!(difference <= largest)) largest = std::isnan(difference) ? INFINITY : difference;
  }
  return largest;
}

TEST_P(Units, ScalingASignalOnlyShiftsItsDecibels) {
  const Cwt waves{{{0.01, 0.1, 0.3}}};
  const Cwt wave_powers{.frequencies = {{0.01, 0.3}}, .coefficients = Coefficients::power};
  const Spectrogram mels{.n_fft = 64, .hop = 16, .mels = 8, .sample_rate = 100};
  for (const std::size_t chunk_size : whole_and_tiled) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    for (const Chain& chain : {frame_powers | Decibels{}, mels | Decibels{.range = 60},
                               waves | Decibels{}, wave_powers | Decibels{} | Resize{2, 20}}) {
      const std::vector<float> plane = plane_of(*rig, chain, in_unit(1));
      for (const int exponent : {-20, -70, 20}) {
        const double gain = std::exp2(exponent);
        EXPECT_LT(
            largest_difference(plane_of(*rig, chain, in_unit(gain)), plane, 20 * std::log10(gain)),
            0.02)
            << chain.recipe() << exponent << ' ' << chunk_size;
      }
    }
  }
}

TEST_P(Units, SignalsOfAnySizeAndSilenceShareAJob) {
  Rig rig(GetParam());
  for (const Chain& chain :
       {frame_powers | Decibels{}, Cwt{{{0.1, 0.3}}} | Decibels{} | Resize{2, 20}}) {
    const std::vector signals{in_unit(1), in_unit(0x1p-70), in_unit(0x1p-70), in_unit(0),
                              in_unit(1)};
    std::vector planes(5, std::vector<float>(chain.shape(6000).size()));
    generate(*rig, chain, input(signals), planes);
    for (const std::size_t small : {1U, 2U}) {
      EXPECT_LT(largest_difference(planes[small], planes[0], 20 * std::log10(0x1p-70)), 0.02);
    }
    EXPECT_LT(largest_difference(planes[3], std::vector(planes[3].size(), -100.0F)), 1e-3);
    EXPECT_EQ(planes[4], planes[0]);
  }
}

TEST_P(Units, AGivenFloorIsKeptAndOneThatIsAssumedMayNotFlattenAJob) {
  const Spectrogram mels{.n_fft = 256, .hop = 64, .mels = 8, .sample_rate = 100};
  for (const std::size_t chunk_size : whole_and_tiled) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    const auto floored = plane_of(*rig, frame_powers | Decibels{.floor = 1e-10}, in_unit(1e-6));
    EXPECT_EQ(std::ranges::min(floored), -100);
    for (const auto& each :
         {std::pair{frame_powers | Decibels{.range = std::nullopt}, "`Decibels.floor`"},
          std::pair{mels | Mfcc{4}, "`Mfcc.floor`"}}) {
      for (const double gain : {1e-6, 1e-28}) {
        EXPECT_TRUE(refuses(Kind::invalid_data, {each.second},
                            [&] { plane_of(*rig, each.first, in_unit(gain)); }));
      }
      // One quiet clip says nothing about the unit.
      const std::vector signals{in_unit(1e-6), in_unit(1)};
      std::vector<float> planes(2 * each.first.shape(6000).size());
      EXPECT_NO_THROW(generate(*rig, each.first, input(signals), planes));
      EXPECT_NO_THROW(plane_of(*rig, each.first, in_unit(0)));
    }
  }
}

TEST_P(Units, APlaneThatUnderflowsItsTypeIsRefusedAndOneWithQuietPartsIsNot) {
  for (const std::size_t chunk_size : whole_and_tiled) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    EXPECT_TRUE(refuses(Kind::invalid_data, {"float16 underflows"},
                        [&] { plane_of<Float16>(*rig, frame_powers, in_unit(1e-6)); }));
    EXPECT_TRUE(refuses(Kind::invalid_data, {"too large for float16"},
                        [&] { plane_of<Float16>(*rig, frame_powers, in_unit(1e4)); }));
    for (const double gain : {1e-21, 1e-30}) {
      EXPECT_TRUE(refuses(Kind::invalid_data, {"underflows float32", "`Standardize`"},
                          [&] { plane_of(*rig, frame_powers, in_unit(gain)); }));
      EXPECT_TRUE(refuses(Kind::invalid_data, {"underflows float32"}, [&] {
        plane_of<std::uint8_t>(*rig, frame_powers | Resize{4, 4}, in_unit(gain));
      }));
      EXPECT_NO_THROW(plane_of<Float16>(*rig, Standardize{} | frame_powers, in_unit(gain)));
    }
    EXPECT_TRUE(refuses(Kind::invalid_data, {"underflows float32"},
                        [&] { plane_of(*rig, Gaf{4}, in_unit<double>(1e-50)); }));
    // This signal swells from nothing.
    for (const double gain : {0.0, 1.0})
      EXPECT_NO_THROW(plane_of<Float16>(*rig, frame_powers, in_unit(gain)));
    EXPECT_GT(std::ranges::max(plane_of(*rig, frame_powers, in_unit(1e-15))), 1e-30);
  }
}

TEST_P(Units, FieldsDoNotDependOnTheUnit) {
  Rig rig(GetParam());
  for (const Chain& chain : {Chain(Mtf{.size = 20}), Chain(Gaf{20})}) {
    const std::vector<float> plane = plane_of(*rig, chain, in_unit(1, 0, 400));
    EXPECT_LT(error_of(plane_of(*rig, chain, in_unit(0x1p-70, 0, 400)), plane), 1e-6)
        << chain.name();
  }
  const Mtf as_pyts{.size = 20, .tolerance = 1e-8};
  EXPECT_GT(error_of(plane_of(*rig, as_pyts, in_unit(0x1p-70, 0, 400)),
                     plane_of(*rig, as_pyts, in_unit(1, 0, 400))),
            0.1);
}

TEST_P(Units, AnOffsetThatATransformIgnoresIsRemovedAndAnyOtherIsRefused) {
  for (const std::size_t chunk_size : whole_and_tiled) {
    Rig rig(GetParam(), {.chunk_size = chunk_size});
    std::vector<double> plain(300);
    for (std::size_t i = 0; i < plain.size(); ++i) plain[i] = double(pattern(1, i) % 4096) / 4096;
    std::vector<double> lifted = plain;
    for (double& sample : lifted) sample += 1e9;
    for (const Chain& chain : {Chain(Gaf{30}), Chain(Mtf{.size = 30}), Chain(Recurrence{}),
                               Standardize{} | frame_powers}) {
      EXPECT_LT(error_of(plane_of(*rig, chain, lifted), plane_of(*rig, chain, plain)), 1e-5)
          << chain.name();
    }
    for (const Chain& chain : {Chain(frame_powers), Cwt{{{0.1}}} | Decibels{},
                               Chain(Mtf{.size = 4, .strategy = Mtf::Strategy::normal})}) {
      EXPECT_TRUE(refuses(Kind::invalid_data, {"offset", "`Standardize`"}, [&] {
        plane_of(*rig, chain, in_unit<double>(1, 1e9));
      })) << chain.name();
    }
  }
}

TEST_P(Units, AFlatStretchAConstantAndExactCountsAreNoDrownedSignals) {
  Rig rig(GetParam(), {.chunk_size = 4 * KiB});
  std::vector<double> step = in_unit<double>(1e-9, 1);
  step.back() = 0;
  std::vector<double> counts = in_unit<double>(100, 8e6);
  for (double& count : counts) count = std::round(count);
  for (const auto& signal : {step, counts, in_unit<double>(0, 0.1)}) {
    EXPECT_NO_THROW(plane_of(*rig, frame_powers, signal));
  }
}

#if PLANEFLOW_HAS_SOXR
TEST_P(Units, AnOffsetIsNotResampled) {
  Rig rig(GetParam());
  const Chain chain = (Resample{500} | Standardize{} | frame_powers).with_sample_rate(1000);
  for (const std::size_t length : {6000U, 200000U}) {
    const std::vector<float> plane = plane_of(*rig, chain, in_unit<double>(1, 0, length));
    EXPECT_LT(error_of(plane_of(*rig, chain, in_unit<double>(1, 1e7, length)), plane), 1e-4);
  }
  EXPECT_TRUE(refuses(Kind::invalid_data, {"offset"}, [&] {
    plane_of(*rig, (Resample{500} | frame_powers).with_sample_rate(1000), in_unit<double>(1, 1e9));
  }));
}
#endif

TEST_P(Units, BeforeStandardizeASignalIsPaddedWithItsMean) {
  Rig rig(GetParam());
  const std::vector<std::int16_t> counts{1000, 1004, 1001, 1009, 1002, 1007};
  const Chain windows = Window{.length = 4, .pad_last = true} | Standardize{} | Recurrence{};
  const std::vector<float> by_hand{1000, 1004, 1001, 1009, 1002, 1007, 1004.5F, 1004.5F};
  EXPECT_LT(error_of(plane_of(*rig, windows, counts), plane_of(*rig, windows, by_hand)), 1e-6);
  const Chain padded = FixLength{8} | Standardize{} | Recurrence{};
  EXPECT_EQ(plane_of(*rig, padded, std::vector(6, 0.1)), std::vector(64, 0.0F));
  const Chain with_zeros = FixLength{8} | Standardize{.center_first = false} | Recurrence{};
  EXPECT_GT(std::ranges::max(plane_of(*rig, with_zeros, std::vector(6, 0.1))), 2);
}

TEST_P(Units, ResizedWaveletsOfUnequalSignalsShareTheRowsOfTheLongest) {
  Rig rig(GetParam());
  const std::vector signals{in_unit(1, 0, 300), in_unit(1, 0, 3000)};
  std::vector planes(2, std::vector<float>(64));
  generate(*rig, Cwt{} | Resize{8, 8}, input(signals), planes);
  const Chain stated = Cwt{Chain(Cwt{}).axes(3000).rows.positions} | Resize{8, 8};
  for (const std::size_t i : {0U, 1U})
    EXPECT_LT(error_of(planes[i], plane_of(*rig, stated, signals[i])), 1e-4);
}

template <class T, class Sample>
std::vector<T> planes_from_device(Rig& rig, const Chain& chain, const std::vector<Sample>& signals,
                                  std::size_t length) {
  const OnDevice<Sample> samples(rig, signals);
  std::vector<T> planes(signals.size() / length * chain.shape(length).size());
  generate(*rig, chain, input(samples.span(), length), planes);
  return planes;
}

TEST_P(DeviceSamples, ThatAreNotFiniteGiveNanInTheirOwnPlaneAndAnErrorInBytes) {
  Rig rig(GetParam());
  constexpr std::size_t length = 4096;
  const Cwt waves{{{0.05, 0.3}}};
  const Spectrogram unfused{.n_fft = 100, .hop = 50, .mels = 8, .sample_rate = 100};
  for (const Chain& chain :
       {frame_powers | Decibels{},
        Standardize{} | frame_powers | Decibels{.floor = 1e-10} | Rescale{2, 1},
        frame_powers | Decibels{.range = std::nullopt} | Range{-50, 0}, unfused | Decibels{},
        unfused | Mfcc{4}, waves | Decibels{},
        waves | Decibels{} | Resize{2, 16} | Range{-80, 0} | Colormap{}, Chain(Gaf{16}),
        Chain(Mtf{.size = 16}), Recurrence{.threshold = 0.1} | Resize{8, 8},
        Recurrence{.percentage = 10} | Resize{8, 8},
        Chain(Synchrosqueeze{.frequencies = geometric(0.05, 0.4, 8)}), Wigner{} | Resize{8, 8},
        Ambiguity{} | Resize{8, 8}}) {
    for (const float bad : {NAN, INFINITY}) {
      std::vector<float> signals = in_unit(1, 0, 2 * length);
      signals[length + 1000] = bad;
      const std::vector<float> planes = planes_from_device<float>(rig, chain, signals, length);
      const auto second = planes.begin() + std::ssize(planes) / 2;
      const auto is_nan = [](float value) { return std::isnan(value); };
      EXPECT_TRUE(std::none_of(planes.begin(), second, is_nan)) << chain.recipe() << bad;
      EXPECT_TRUE(std::any_of(second, planes.end(), is_nan)) << chain.recipe() << bad;
      EXPECT_TRUE(refuses(Kind::invalid_data, {"signal 1", "NaN"},
                          [&] { planes_from_device<std::uint8_t>(rig, chain, signals, length); }))
          << chain.recipe() << bad;
    }
  }
}

TEST_P(DeviceSamples, ThatUnderflowOrDrownAreRefused) {
  Rig rig(GetParam());
  for (const Chain& chain : {Chain(frame_powers), frame_powers | Decibels{}}) {
    for (const double gain : {1e-21, 1e-30}) {
      EXPECT_TRUE(refuses(Kind::invalid_data, {"underflows"}, [&] {
        planes_from_device<float>(rig, chain, in_unit(gain), 6000);
      })) << gain;
    }
    EXPECT_NO_THROW(planes_from_device<float>(rig, chain, in_unit(0), 6000));
    EXPECT_TRUE(refuses(Kind::invalid_data, {"offset"}, [&] {
      planes_from_device<float>(rig, chain, in_unit<double>(1, 1e9), 6000);
    }));
    EXPECT_LT(error_of(planes_from_device<float>(rig, chain, in_unit<double>(1), 6000),
                       plane_of(*rig, chain, in_unit(1))),
              1e-5);
  }
}

}  // namespace
}  // namespace planeflow::test
