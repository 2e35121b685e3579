// The arithmetic and the layout of the GPU's FFT in shared memory, with the host for its threads.

#include <complex>
#include <numbers>

#include <planeflow/detail/shared_fft.cuh>

#include "kernels/planes.hpp"

namespace planeflow::test {
namespace {

/// Bin `k` is at `2 * k`, with its imaginary part behind it.
struct Line {
  std::vector<float> values;
  mutable std::vector<float> bins = std::vector<float>(values.size(), NAN);

  [[nodiscard]] Complex load(std::size_t i) const { return {values[2 * i], values[2 * i + 1]}; }
  void store(std::size_t bin, Complex z) const {
    bins.at(2 * bin) = z.re;
    bins.at(2 * bin + 1) = z.im;
  }
};

/// Of a few tones with whole numbers of cycles, so each is one bin, and all others are 0.
Line tones(std::size_t size, std::size_t seed, std::vector<float>& expected) {
  std::vector<float> values(2 * size);
  expected.assign(2 * size, 0);
  for (std::size_t tone = 0; tone < 20; ++tone) {
    const std::size_t bin = pattern(seed, tone) % size;
    const auto amplitude = std::polar(1.0, double(tone));
    for (std::size_t i = 0; i < size; ++i) {
      const double turns = double(bin * i % size) / double(size);
      const auto z = amplitude * std::polar(1.0, 2 * std::numbers::pi * turns);
      values[2 * i] += float(z.real());
      values[2 * i + 1] += float(z.imag());
    }
    expected[2 * bin] += float(amplitude.real() * double(size));
    expected[2 * bin + 1] += float(amplitude.imag() * double(size));
  }
  return {values};
}

TEST(SharedFft, InterleavedLinesOfEachSizeGetTheirForwardTransforms) {
  using detail::SharedFft;
  constexpr unsigned count = 4;
  for (const unsigned size : {256U, 512U, 1024U, 2048U, 4096U}) {
    ASSERT_TRUE(SharedFft::takes(size));
    std::vector<Complex> shared(count * SharedFft::room(size), {NAN, NAN});
    std::vector<std::vector<float>> expected(count);
    std::vector<Line> lines;
    for (unsigned i = 0; i < count; ++i) lines.push_back(tones(size, i, expected[i]));
    const auto each_thread = [&](const auto& pass) {
      for (unsigned i = 0; i < count; ++i) {
        const SharedFft fft(size, count, &shared[i]);
        for (unsigned share = fft.shares(); share-- > 0;) pass(fft, share, lines[i]);
      }
    };
    each_thread([](auto& fft, unsigned share, auto& line) { fft.first_pass(share, line); });
    each_thread([](auto& fft, unsigned share, auto& /*line*/) { fft.middle_pass(share); });
    each_thread([](auto& fft, unsigned share, auto& line) { fft.last_pass(share, line); });
    for (unsigned i = 0; i < count; ++i) {
      EXPECT_LE(error_of(lines[i].bins, expected[i]), 1e-6) << size << " points, line " << i;
    }
  }
}

}  // namespace
}  // namespace planeflow::test
