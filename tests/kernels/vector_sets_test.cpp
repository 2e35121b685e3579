// The host's kernels for each set of vector instructions, against their formulas in double.

#include <array>
#include <complex>
#include <numbers>

#include <planeflow/cwt.hpp>

#include "fft/octet_fft.hpp"
#include "kernels/vector_sets.hpp"
#include "transforms/cwt/analytic_wavelet.hpp"
#include "transforms/filter_bank/host_blocks.hpp"

namespace planeflow::test {
namespace {

using detail::Octet;

std::string name_of(const testing::TestParamInfo<VectorSet>& set) {
  return std::array{"baseline", "ssse3", "avx2", "avx512"}.at(set.index);
}

INSTANTIATE_TEST_SUITE_P(, VectorSets,
                         testing::Values(VectorSet::baseline, VectorSet::ssse3, VectorSet::avx2,
                                         VectorSet::avx512),
                         name_of);

TEST_P(VectorSets, AnFftOfEachRadixFindsEveryBinOfTwoPulsesAndIsUndoneByItsInverse) {
  for (const std::size_t size : {64U, 128U, 192U, 256U, 320U, 512U, 4608U, 10240U, 24576U}) {
    const detail::BlockFft fft(size);
    std::vector<Octet> values(size / detail::octet_size);
    std::vector<Octet> spectrum(values.size());
    const std::size_t late = size - 11;
    detail::set_number(values.data(), 10, {1, 0});
    detail::set_number(values.data(), late, {0, 2});
    fft.forward(values.data(), spectrum.data());
    fft.inverse(spectrum.data(), nullptr, values.data());
    for (std::size_t i = 0; i < size; ++i) {
      const double turns = -double(i) / double(size);
      const auto right = turned(turns * 10) + 2.0 * turned(0.25 + turns * double(late));
      const Complex bin = detail::number_at(spectrum.data(), fft.place(i));
      ASSERT_LE(std::abs(std::complex<double>(bin.re, bin.im) - right), 2e-6) << size << ' ' << i;
      const Complex back = detail::number_at(values.data(), i);
      ASSERT_NEAR(back.re / double(size), i == 10 ? 1 : 0, 1e-6) << size << ' ' << i;
      ASSERT_NEAR(back.im / double(size), i == late ? 2 : 0, 1e-6) << size << ' ' << i;
    }
  }
}

/// Whether the rows of this transform have knots of every spacing, and some have none.
bool has_every_spacing(const Cwt& cwt, std::size_t length) {
  const detail::FilterBank bank(
      detail::AnalyticWavelet::filters({detail::AnalyticWavelet(cwt)}, *cwt.frequencies));
  std::size_t spacings = 0;
  for (const auto& [blocking, rows] :
       detail::host_groups(bank, Coefficients::magnitude, bank.length_class(length))) {
    for (const std::size_t row : rows) spacings |= detail::knot_spacing(bank, row, blocking);
  }
  return spacings == (1 | (2 * detail::furthest_knots - detail::closest_knots));
}

// Complex coefficients always come from the full inverse FFT.
TEST_P(VectorSets, InterpolatedRowsEqualTheMagnitudesOfTheirCoefficients) {
  Pipeline tiled({.backend = Backend::host, .chunk_size = 16 * KiB});
  for (Cwt cwt : {Cwt{}, Cwt{.beta = 5, .edge = Edge::zeros},
                  Cwt{.wavelet = Cwt::Wavelet::morlet, .edge = Edge::nearest},
                  Cwt{.wavelet = Cwt::Wavelet::morlet, .cycles = 40}}) {
    cwt.frequencies = geometric(0.002, 0.5, 11);
    SCOPED_TRACE(Chain(cwt).recipe());
    EXPECT_TRUE(has_every_spacing(cwt, 5003));
    for (const std::size_t length : {1U, 37U, 5003U}) {
      // A tone on the flank of a row's band is what a spline follows least well.
      std::vector<float> signal = signal_of(length);
      for (std::size_t i = 0; i < length; ++i) signal[i] += float(turned(0.022 * double(i)).real());
      cwt.coefficients = Coefficients::complex;
      const std::vector<float> complex = plane_of(host, cwt, signal);
      cwt.coefficients = Coefficients::magnitude;
      const std::vector<float> whole = plane_of(host, cwt, signal);
      const std::vector<float> in_tiles = plane_of(tiled, cwt, signal);
      cwt.coefficients = Coefficients::power;
      const std::vector<float> power = plane_of(host, cwt, signal);
      for (std::size_t i = 0; i < whole.size(); ++i) {
        const float right = std::hypot(complex[2 * i], complex[2 * i + 1]);
        ASSERT_NEAR(whole[i], right, 4e-6) << i;
        ASSERT_NEAR(in_tiles[i], right, 4e-6) << i;
        ASSERT_NEAR(std::sqrt(power[i]), right, 4e-6) << i;
      }
    }
  }
}

TEST_P(VectorSets, ACosineGivesItsAmplitudeAndPhaseAndSilenceGivesZeros) {
  std::vector<float> tone(1001);
  for (std::size_t i = 0; i < tone.size(); ++i) tone[i] = float(turned(double(i) / 200).real());
  Cwt cwt{{{0.005}}};
  EXPECT_LE(error_of(plane_of(host, cwt, tone), std::vector<float>(tone.size(), 1)), 1e-5);
  EXPECT_EQ(plane_of(host, cwt, std::vector<float>(99)), std::vector<float>(99));
  cwt.coefficients = Coefficients::real;
  EXPECT_LE(error_of(plane_of(host, cwt, tone), tone), 1e-5);
}

/// Of uncentred frames under a Hann window of `window` samples.
std::vector<double> magnitudes_by_sums(const std::vector<float>& signal, std::size_t size,
                                       std::size_t window, std::size_t hop) {
  std::vector<std::complex<double>> roots(size);
  for (std::size_t i = 0; i < size; ++i) roots[i] = turned(double(i) / double(size));
  std::vector<double> hann(window);
  for (std::size_t i = 0; i < window; ++i)
    hann[i] = 0.5 - turned(double(i) / double(window)).real() / 2;
  std::vector<double> plane;
  for (std::size_t bin = 0; bin <= size / 2; ++bin) {
    for (std::size_t start = 0; start + size <= signal.size(); start += hop) {
      std::complex<double> sum;
      for (std::size_t i = 0; i < window; ++i) {
        sum += signal[start + (size - window) / 2 + i] * hann[i] * roots[bin * i % size];
      }
      plane.push_back(std::abs(sum));
    }
  }
  return plane;
}

TEST_P(VectorSets, ASpectrogramEqualsItsSums) {
  for (const auto& [size, window] : {std::pair{16U, 16U}, {48U, 43U}, {128U, 128U}, {400U, 61U}}) {
    const std::vector<float> signal = signal_of(size + 18 * 5);
    Spectrogram spectrogram{.n_fft = size,
                            .hop = 5,
                            .power = 1,
                            .win_length = window,
                            .framing = Spectrogram::Framing::uncentered};
    std::vector<double> right = magnitudes_by_sums(signal, size, window, 5);
    EXPECT_LE(error_of(plane_of(host, spectrogram, signal), right), 2e-6) << size;
    spectrogram.power = 2;
    for (double& value : right) value *= value;
    EXPECT_LE(error_of(plane_of(host, spectrogram, signal), right), 2e-6) << size;
  }
}

TEST_P(VectorSets, DecibelsAreRightToAFewOfTheirLastPlaces) {
  std::vector<float> signal{0};
  while (signal.size() < 300) signal.push_back(1e-15F * std::pow(1.26F, float(signal.size())));
  const std::vector<float> distances = plane_of(host, Recurrence{}, signal);
  const std::vector<float> levels =
      plane_of(host, Recurrence{} | Decibels{.floor = 1e-30, .range = std::nullopt}, signal);
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const double right = 20 * std::log10(std::max<double>(distances[i], 1e-30));
    ASSERT_NEAR(levels[i], right, 3e-7 * (std::abs(right) + 1)) << distances[i];
  }
}

TEST_P(VectorSets, AResizeKeepsAFlatPlaneExactlyFlat) {
  const Chain chain = Spectrogram{16, 1} | Decibels{} | Resize{5, 7};
  EXPECT_EQ(plane_of(host, chain, std::vector<float>(1000)), std::vector<float>(35, -100));
}

// The other tests hold the widest set to the libraries.
TEST_P(VectorSets, EveryKindOfChainGivesThePlanesOfTheWidestSet) {
  const std::vector<float> noise = signal_of(1203);
  const std::vector<double> signal(noise.begin(), noise.end());
  const std::vector<Chain> chains{
      Standardize{} | Scalogram{.scales = {2, 30, 400}, .precision = 12} | Resize{7, 50},
      Spectrogram{.n_fft = 1024,
                  .hop = 50,
                  .mels = 3,
                  .sample_rate = 8000,
                  .remove_dc = true,
                  .preemphasis = 0.9},
      Gaf{37} | Colormap{Colormap::Name::gray} | Resize{9, 50},
      Recurrence{3, 580} | Decibels{.range = 20}};
  const auto planes = [&](const Chain& chain) {
    return std::tuple(plane_of(host, chain, signal), plane_of<Float16>(host, chain, noise),
                      plane_of<std::uint8_t>(host, chain, noise));
  };
  for (const Chain& chain : chains) {
    SCOPED_TRACE(chain.recipe());
    detail::limit_vector_set(VectorSet::avx512);
    const auto [floats, halves, bytes] = planes(chain);
    detail::limit_vector_set(GetParam());
    const auto [own_floats, own_halves, own_bytes] = planes(chain);
    EXPECT_LE(error_of(own_floats, floats), 2e-6);
    EXPECT_LE(error_of(own_halves, halves), 1e-3);
    EXPECT_LE(error_of(own_bytes, bytes), 1.2 / 255);
  }
}

TEST_P(VectorSets, ANanIsFoundAtEveryPlaceOfAVector) {
  for (std::size_t place = 0; place < 11; ++place) {
    std::vector<double> signal(11, 1);
    signal[place] = NAN;
    EXPECT_TRUE(refuses(Kind::invalid_data, {"sample " + std::to_string(place)},
                        [&] { plane_of(host, Recurrence{}, signal); }));
  }
}

}  // namespace
}  // namespace planeflow::test
