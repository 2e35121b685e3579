// The host's FFTs against a DFT in double. --gtest_random_seed=N gives other large sizes.

#include <cstring>
#include <numeric>
#include <random>

#include <planeflow/lines.hpp>

#include "fft/host_fft.hpp"
#include "kernels/vector_sets.hpp"

namespace planeflow::test {
namespace {

using ExactValues = std::vector<std::complex<double>>;

std::mt19937 seeded_for_ffts() {
  return std::mt19937(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
}

std::vector<Complex> complex_noise(std::size_t count, std::mt19937& random) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<Complex> values(count);
  for (Complex& z : values) z = {uniform(random), uniform(random)};
  return values;
}

/// Single bins of one size, as plain sums.
class ExactDft {
 public:
  explicit ExactDft(std::size_t size) : roots_(size) {
    for (std::size_t i = 0; i < size; ++i) roots_[i] = turned(-double(i) / double(size));
  }

  std::complex<double> bin(const Complex* values, std::size_t number) const {
    const std::complex<double>* roots = roots_.data();
    const std::size_t size = roots_.size();
    double re = 0;
    double im = 0;
    for (std::size_t i = 0, power = 0; i < size; ++i) {
      const auto* root = reinterpret_cast<const double*>(roots + power);
      re += values[i].re * root[0] - values[i].im * root[1];
      im += values[i].re * root[1] + values[i].im * root[0];
      power += number;
      if (power >= size) power -= size;
    }
    return {re, im};
  }

 private:
  ExactValues roots_;
};

/// Of a bin of `complex_noise`, as a share of a typical bin.
double bin_error(Complex got, std::complex<double> right, std::size_t size) {
  return std::abs(std::complex<double>(got.re, got.im) - right) / std::sqrt(double(size) * 2 / 3);
}

constexpr double most_bin_error = 1.5e-6;

struct LineInPlace {
  Complex* values;

  [[nodiscard]] Complex load(std::size_t index) const { return values[index]; }
  void store(std::size_t bin, Complex value) const { values[bin] = value; }
};

/// With scratch that is full of NaNs, and that was asked for with `declared_size`.
std::vector<Complex> spectra_of(Pipeline& host, std::vector<Complex> lines, std::size_t size,
                                std::size_t declared_size) {
  const std::size_t count = lines.size() / size;
  const std::size_t bytes = fft_scratch_bytes({.backend = Backend::host}, declared_size, count);
  HostArray<std::byte> scratch(bytes);
  std::memset(scratch.data(), 0xff, bytes);
  std::vector<int> one(1);
  host.run(
      [&](const HostChunk& chunk, Items<int> /*unused*/) {
        fft_lines(chunk, count, size, {scratch.data(), bytes},
                  [&](std::size_t line) { return LineInPlace{&lines[line * size]}; });
      },
      output(one, 1));
  return lines;
}

TEST_P(VectorSets, FftLinesOfEverySmallSizeEqualTheDftAloneAndInANumberThatFillsNoBundle) {
  std::mt19937 random = seeded_for_ffts();
  for (std::size_t size = 1; size <= 400; ++size) {
    const ExactDft dft(size);
    for (const std::size_t count : {1U, 27U}) {
      const std::vector<Complex> lines = complex_noise(count * size, random);
      const std::vector<Complex> spectra = spectra_of(host, lines, size, size);
      // All bins of one line, and a ninth of those of many.
      for (std::size_t i = 0; i < lines.size(); i += count == 1 ? 1 : 1 + random() % 17) {
        const auto right = dft.bin(&lines[i / size * size], i % size);
        ASSERT_LE(bin_error(spectra[i], right, size), most_bin_error) << size << ' ' << i;
      }
    }
  }
}

TEST_P(VectorSets, FftLinesOfLargeSizesEqualTheDft) {
  std::mt19937 random = seeded_for_ffts();
  // Powers, products of the largest radices, primes, and one whose chirp just fits its block.
  std::vector<std::size_t> sizes{4096,   262'144, 59'049,  78'125, 16'807, 14'351,
                                 96'000, 65'537,  262'139, 1028,   30'030, 40'960 / 2 - 1};
  for (int i = 0; i < 12; ++i) {
    sizes.push_back(std::size_t(std::exp2(std::uniform_real_distribution(9.0, 17.0)(random))));
    sizes.push_back((2 + random() % 126) * (2 + random() % 126) * (1 + random() % 8));
  }
  for (const std::size_t size : sizes) {
    const std::vector<Complex> line = complex_noise(size, random);
    const std::vector<Complex> spectrum = spectra_of(host, line, size, size);
    const ExactDft dft(size);
    for (std::size_t i = 0; i < 24; ++i) {
      const std::size_t bin = i == 0 ? 0 : i == 1 ? size - 1 : random() % size;
      ASSERT_LE(bin_error(spectrum[bin], dft.bin(line.data(), bin), size), most_bin_error)
          << size << ' ' << bin;
    }
    // An FFT of the spectrum is the line backwards, which tests all the other bins.
    const std::vector<Complex> back = spectra_of(host, spectrum, size, size);
    for (std::size_t i = 0; i < size; ++i) {
      const Complex error = 1 / float(size) * back[(size - i) % size] - line[i];
      ASSERT_LE(squared_magnitude(error), 4e-12) << size << ' ' << i;
    }
  }
}

TEST(HostFft, TheScratchOfASizeServesEverySmallerSize) {
  Pipeline host({.backend = Backend::host});
  std::mt19937 random = seeded_for_ffts();
  for (std::size_t size = 1; size < 300'000; size += 1 + size / 9) {
    const std::vector<Complex> lines = complex_noise(size * (size < 1000 ? 20 : 1), random);
    const std::vector<Complex> expected = spectra_of(host, lines, size, size);
    const std::vector<Complex> got = spectra_of(host, lines, size, size + 1 + size / 9);
    ASSERT_EQ(std::memcmp(got.data(), expected.data(), got.size() * sizeof(Complex)), 0) << size;
  }
}

TEST(HostFft, LanesAndJobsShareTheTablesOfASize) {
  EXPECT_EQ(detail::HostFft::shared(1009), detail::HostFft::shared(1009));
  EXPECT_NE(detail::HostFft::shared(1009), detail::HostFft::shared(1010));
}

/// Some magnitudes of a centred spectrogram under a Hann window against the DFT.
template <class Sample>
void check_frames(Pipeline& host, std::size_t size, std::size_t frames, std::mt19937& random) {
  constexpr bool is_complex = !std::is_same_v<Sample, float>;
  const std::size_t hop = 1 + size / 3;
  const std::size_t window = size % 3 == 0 ? size - size / 5 : size;
  const std::vector<Complex> noise = complex_noise((frames - 1) * hop + size % 2, random);
  std::vector<Sample> signal;
  for (const Complex z : noise) {
    if constexpr (is_complex) {
      signal.emplace_back(z.re, z.im);
    } else {
      signal.push_back(z.re);
    }
  }
  const std::size_t rows = is_complex ? size : size / 2 + 1;
  std::vector<float> plane(rows * frames, NAN);
  generate(host, Spectrogram{.n_fft = size, .hop = hop, .power = 1, .win_length = window},
           input(signal), plane);
  const ExactDft dft(size);
  for (const std::size_t column : {random() % frames, frames - 1}) {
    std::vector<Complex> frame(size);
    for (std::size_t i = 0; i < window; ++i) {
      const std::size_t at = column * hop + (size - window) / 2 + i - size / 2;
      const auto height = float(0.5 - turned(double(i) / double(window)).real() / 2);
      if (at < noise.size())
        frame[i] = height * Complex{noise[at].re, is_complex ? noise[at].im : 0};
    }
    const std::size_t step = size <= 300 ? 1 : rows / 20;
    for (std::size_t row = (rows - 1) % step; row < rows; row += step) {
      const std::size_t bin = is_complex ? (row + size - size / 2) % size : row;
      const double right = std::abs(dft.bin(frame.data(), bin));
      ASSERT_LE(bin_error({plane[row * frames + column], 0}, right, size), most_bin_error)
          << size << " points, row " << row << ", column " << column << " of " << frames;
    }
  }
}

TEST_P(VectorSets, SpectrogramsOfEverySmallSizeAndOfLargeOnesEqualTheDft) {
  std::mt19937 random = seeded_for_ffts();
  std::vector<std::size_t> sizes(299);
  std::iota(sizes.begin(), sizes.end(), 2);
  sizes.insert(sizes.end(), {2205, 4096, 2 * 1009, 44'100, 65'536});
  for (int i = 0; i < 6; ++i) sizes.push_back(300 + random() % 20'000);
  for (const std::size_t size : sizes) {
    // A few frames run one at a time, and many side by side.
    for (const std::size_t frames : {2U, 27U}) {
      check_frames<float>(host, size, frames, random);
      check_frames<std::complex<float>>(host, size, frames, random);
      if (HasFatalFailure()) return;
    }
  }
}

}  // namespace
}  // namespace planeflow::test
