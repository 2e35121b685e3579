// A vector that is too large for the GPU, through many iterations. While one chunk is processed,
// the next goes up and the last comes down.

#include <cstdio>
#include <utility>
#include <vector>

#include "vector_kernels.hpp"

using namespace examples;

int main() try {
  constexpr std::size_t n = 3'000'000;
  constexpr int iterations = 10;
  pf::Pipeline pipeline({.streams = 3});
  pf::PinnedArray<float> x(n);
  pf::PinnedArray<float> y(n);
  for (std::size_t i = 0; i < n; ++i) x[i] = float(i);

  // These taps delay the vector by two samples.
  const std::vector<float> taps{0, 0, 1};
  for (int i = 0; i < iterations; ++i) {
    pipeline.run(pf::elementwise(Fir()), pf::input(x).halo(taps.size() - 1, 0), pf::constant(taps),
                 pf::output(y));
    std::swap(x, y);
  }

  // This matrix advances it by one. It goes to the GPU once.
  std::vector<float> diagonals(n * BandedRow::width);
  for (std::size_t row = 0; row < n; ++row)
    diagonals[row * BandedRow::width + BandedRow::reach + 1] = 1;
  const auto banded = pipeline.resident(diagonals);
  for (int i = 0; i < iterations; ++i) {
    pipeline.run(EachItem<BandedRow>(), banded,
                 pf::input(x).halo(BandedRow::reach, BandedRow::reach), pf::output(y));
    std::swap(x, y);
  }

  // This one reverses it. Any row may need any of x, so x is a constant: it has to arrive whole
  // before the first kernel, and only the download overlaps.
  std::vector<Entry> entries(n * SparseRow::width);
  for (std::size_t row = 0; row < n; ++row)
    entries[row * SparseRow::width] = {std::uint32_t(n - 1 - row), 1};
  const auto sparse = pipeline.resident(entries);
  const pf::Report report =
      pipeline.run(EachItem<SparseRow>(), sparse, pf::constant(x), pf::output(y));

  std::fputs(report.text().c_str(), stdout);
  for (std::size_t i = 0; i < n; ++i) {
    const bool shifted_out = i < iterations || i >= n - iterations;
    if (y[n - 1 - i] != (shifted_out ? 0 : float(i - iterations))) return 1;
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
