// Separately allocated items of 1 kB to 24 kB, which cross the link packed into few copies.
// Usage: tiny_items [COUNT]

#include <cstdio>
#include <string>
#include <vector>

#include "scale.hpp"

using namespace examples;

int main(int argc, char** argv) try {
  std::vector<std::vector<float>> items(argc > 1 ? std::stoul(argv[1]) : 100'000);
  for (std::size_t i = 0; i < items.size(); ++i) items[i].assign(250 + i * 7919 % 5751, float(i));

  pf::Pipeline pipeline;
  const pf::Report report = pipeline.run(pf::elementwise(Scale()), pf::inout(items));

  std::fputs(report.text().c_str(), stdout);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i] != std::vector(items[i].size(), Scale()(float(i)))) return 1;
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
