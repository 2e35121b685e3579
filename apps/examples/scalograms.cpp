// The main job from a plain .cpp file: signals to scalograms, on a GPU or on all cores.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <planeflow/scalogram.hpp>

namespace pf = planeflow;

int main() try {
  // Signal i is a tone with a period of 8 (i + 1) samples.
  constexpr std::size_t count = 4;
  constexpr std::size_t length = 65'536;
  std::vector<float> signals;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t t = 0; t < length; ++t) {
      signals.push_back(float(std::sin(M_PI * double(t) / (4 * double(i + 1)))));
    }
  }

  const pf::Scalogram scalogram{.scales = pf::geometric(2, 2048, 206), .precision = 12};
  const pf::Shape shape = pf::Chain(scalogram).shape(length);
  pf::HostArray<float> planes(count * shape.size());
  pf::Pipeline pipeline;
  const pf::Report report = pf::generate(pipeline, scalogram, pf::input(signals, length), planes);
  std::fputs(report.text().c_str(), stdout);

  // Of the smaller scales, this wavelet answers most at the one that equals the period.
  for (std::size_t i = 0; i < count; ++i) {
    const float* plane = &planes[i * shape.size()];
    const auto peak = std::size_t(std::max_element(plane, plane + shape.size() / 2) - plane);
    if (std::abs(scalogram.scales[peak / length] / (8 * double(i + 1)) - 1) > 0.1) return 1;
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
