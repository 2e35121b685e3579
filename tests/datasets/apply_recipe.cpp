// apply_recipe RECIPE INPUT BACKEND: what a service would do with a recipe. It prints the float32
// planes of the input's first signal.

#include <cstddef>
#include <exception>
#include <iostream>
#include <span>
#include <vector>

#include <planeflow/datasets.hpp>
#include <planeflow/generate.hpp>

namespace pf = planeflow;

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const pf::datasets::Signals signals({.paths = {argv[2]}});
  std::vector<float> samples(signals[0].length);
  signals.source()->read(0, 0, std::as_writable_bytes(std::span(samples)));

  pf::Chain chain = pf::Chain::load(argv[1]);
  if (chain.needs_sample_rate()) chain = chain.with_sample_rate(signals[0].sample_rate.value_or(0));
  std::vector<float> planes(chain.count(samples.size()) * chain.shape(samples.size()).size());
  pf::Config config;
  config.set("backend", argv[3]);
  pf::Pipeline pipeline(config);
  pf::generate(pipeline, chain, pf::input(samples), planes);
  const auto bytes = std::as_bytes(std::span(planes));
  std::cout.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
