// Items of 32 MiB from `produce` and into `consume`, which take them whole, against a `Source` and
// a `Sink` that do the same work on any part.

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "by_hand/race.hpp"
#include "by_hand/rows.hpp"

namespace bench {
namespace {

using Sample = std::uint32_t;
constexpr std::size_t large_length = 32 * MiB / sizeof(Sample);

/// The samples count up through the whole job.
void write_samples(std::size_t first, std::span<Sample> samples) {
  auto next = static_cast<Sample>(first);
  for (Sample& sample : samples) sample = next++;
}

bool are_samples(std::size_t first, std::span<const Sample> samples) {
  auto next = static_cast<Sample>(first);
  Sample differences = 0;
  for (const Sample sample : samples) differences |= sample ^ next++;
  return differences == 0;
}

struct SampleSource final : pf::Source {
  explicit SampleSource(std::size_t count) : Source(pf::dtype_of<Sample>, {count, large_length}) {}

  void read(std::size_t item, std::size_t first, std::span<std::byte> to) override {
    write_samples(item * large_length + first,
                  {reinterpret_cast<Sample*>(to.data()), to.size() / sizeof(Sample)});
  }
};

struct SampleSink final : pf::Sink {
  explicit SampleSink(std::size_t count) : Sink(pf::dtype_of<Sample>, {count, large_length}) {}

  void write(std::size_t item, std::size_t first, std::span<const std::byte> from) override {
    take(item * large_length + first,
         {reinterpret_cast<const Sample*>(from.data()), from.size() / sizeof(Sample)});
  }

  void take(std::size_t first, std::span<const Sample> samples) {
    if (are_samples(first, samples)) right += samples.size();
  }

  std::atomic<std::size_t> right = 0;
};

__global__ void find_wrong_samples(pf::Items<const Sample> in, std::size_t first, unsigned* found) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < in.element_count(); i += step) {
    if (in.data()[i] != Sample(first + i)) *found = 1;
  }
}

__global__ void make_samples(pf::Items<Sample> out, std::size_t first) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < out.element_count(); i += step)
    out.data()[i] = Sample(first + i);
}

void compare_with_parts(Suite& suite, const std::string& name, std::size_t count,
                        const Trial& whole, const Trial& in_parts) {
  const auto times =
      suite.time_in_turn({{name + ": planeflow", whole}, {name + ": in parts", in_parts}},
                         count * large_length * sizeof(Sample), suite.runs);
  suite.figure(name + ", times the time in parts", times[0] / times[1]);
}

}  // namespace

void large_produced_items(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  const std::size_t count = suite.scaled(128);
  pf::Pipeline pipeline(suite.config);
  const auto stage = [](const pf::CudaChunk& chunk, pf::Items<const Sample> in,
                        pf::Span<unsigned> found) {
    find_wrong_samples<<<4096, 256, 0, chunk.stream>>>(in, chunk.first * large_length,
                                                       found.data());
  };
  const auto time = [&](const auto& input) {
    unsigned found = 1;
    const double seconds = seconds_of([&] { pipeline.run(stage, input, pf::accumulate(found)); });
    require(found == 0, name);
    return seconds;
  };
  const auto fill = [](std::size_t first, pf::Items<Sample> items) {
    write_samples(first * large_length, {items.data(), items.element_count()});
  };
  SampleSource source(count);
  compare_with_parts(
      suite, name, count, [&] { return time(pf::produce<Sample>(count, large_length, fill)); },
      [&] { return time(pf::input<Sample>(source)); });
}

void large_consumed_items(Suite& suite, const std::string& name) {
  if (!wants_race(suite, name)) return;
  const std::size_t count = suite.scaled(128);
  pf::Pipeline pipeline(suite.config);
  const auto stage = [](const pf::CudaChunk& chunk, pf::Items<Sample> out) {
    make_samples<<<4096, 256, 0, chunk.stream>>>(out, chunk.first * large_length);
  };
  SampleSink sink(count);
  const auto time = [&](const auto& output) {
    sink.right = 0;
    const double seconds = seconds_of([&] { pipeline.run(stage, output); });
    require(sink.right == count * large_length, name);
    return seconds;
  };
  const auto take = [&sink](std::size_t first, pf::Items<const Sample> items) {
    sink.take(first * large_length, {items.data(), items.element_count()});
  };
  compare_with_parts(
      suite, name, count, [&] { return time(pf::consume<Sample>(count, large_length, take)); },
      [&] { return time(pf::output<Sample>(sink)); });
}

}  // namespace bench
