// `generate` on signals and planes that are on the GPU.

#include <algorithm>
#include <cmath>
#include <vector>

#include <planeflow/cwt.hpp>
#include <planeflow/recurrence.hpp>
#include <planeflow/steps.hpp>

#include "api/memory.hpp"
#include "support/rig.hpp"

namespace planeflow::test {
namespace {

constexpr std::size_t length = 256;

/// Expects of every pair of memories what the GPU gives from and into pageable memory.
template <class Bind>
void expect_same_planes(const Config& config, const Chain& chain, std::size_t count,
                        const Bind& bind) {
  std::vector<float> samples(9 * length);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = std::sin(float(i * i % 1000));
  Pipeline pipeline(config);
  std::vector<float> expected(count * chain.shape(length).size());
  generate(pipeline, chain, bind(std::span(samples)), expected);
  ASSERT_LT(std::ranges::min(expected), std::ranges::max(expected));

  for (const Memory from : {Memory::pageable, Memory::managed, Memory::device}) {
    for (const Memory to : {Memory::pageable, Memory::prefetched, Memory::device}) {
      const Buffer<float> signals(from, samples);
      const Buffer<float> planes(to, std::vector<float>(expected.size(), -1000));
      generate(pipeline, chain, bind(signals.span()), planes.span());
      const auto close = [](float a, float b) { return std::abs(a - b) < 0.01F; };
      EXPECT_TRUE(std::ranges::equal(planes.values(), expected, close))
          << name_of(from) << " to " << name_of(to);
    }
  }
}

class GenerateOnAGpu : public GpuTest {};

TEST_F(GenerateOnAGpu, GivesTheSamePlanesFromAndIntoDeviceMemoryWholeOrInTiles) {
  const auto items = [](std::span<float> samples) { return input(samples, length); };
  expect_same_planes({.backend = Backend::cuda}, Recurrence{}, 9, items);
  expect_same_planes({.backend = Backend::cuda, .chunk_size = 100 * KiB}, Recurrence{}, 9, items);
}

TEST_F(GenerateOnAGpu, GivesTheSameImagesOfWindowsFromAndIntoDeviceMemory) {
  const Chain chain = Standardize{} | Cwt{.frequencies = std::vector{0.05, 0.1, 0.2, 0.3}} |
                      Decibels{.range = 30} | Resize{8, 32};
  expect_same_planes({.backend = Backend::cuda}, chain, 17,
                     [](std::span<float> samples) { return windows(samples, length, length / 2); });
}

}  // namespace
}  // namespace planeflow::test
