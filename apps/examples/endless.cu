// More data than memory: it is made, processed and checked a few items at a time.
// Usage: endless [GIGABYTES]

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>

#include "scale.hpp"

using namespace examples;

int main(int argc, char** argv) try {
  constexpr std::size_t length = 25'000;
  const auto count =
      std::size_t((argc > 1 ? std::stod(argv[1]) : 100) * 1e9 / (length * sizeof(float)));

  const auto fill = [](std::size_t first, pf::Items<float> items) {
    for (std::size_t i = 0; i < items.count(); ++i) std::ranges::fill(items[i], float(first + i));
  };
  std::atomic<std::size_t> right = 0;
  const auto check = [&](std::size_t first, pf::Items<const float> items) {
    for (std::size_t i = 0; i < items.count(); ++i) {
      right += std::size_t(std::ranges::count(items[i], Scale()(float(first + i))));
    }
  };
  pf::Pipeline pipeline;
  const pf::Report report =
      pipeline.run(pf::elementwise(Scale()), pf::produce<float>(count, length, fill),
                   pf::consume<float>(length, check));

  std::fputs(report.text().c_str(), stdout);
  return right == count * length ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
