// A filter whose yield is unknown. With `append`, only what is kept comes back from the GPU.

#include <algorithm>
#include <iterator>
#include <vector>

#ifdef __CUDACC__
#include <cub/device/device_select.cuh>
#endif

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

struct IsLarge {
  PLANEFLOW_HOST_DEVICE bool operator()(float value) const { return value > 900; }
};

struct CopyIf {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> values,
                  pf::Appender<float> kept) const {
    std::size_t bytes = 0;
    const auto select = [&](std::byte* scratch) {
      return cub::DeviceSelect::If(scratch, bytes, values.data(), kept.data(), kept.count(),
                                   int(chunk.count), IsLarge(), chunk.stream);
    };
    check(select(nullptr), "sizing the selection");
    check(select(chunk.scratch<std::byte>(bytes)), "the selection");
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> values,
                  pf::Appender<float> kept) const {
    const float* end =
        std::copy_if(values.data(), values.data() + chunk.count, kept.data(), IsLarge());
    *kept.count() = std::size_t(end - kept.data());
  }
};

}  // namespace

int main() try {
  std::vector<float> values(3'000'017);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = float(i * 7919 % 1009);
  std::vector<float> expected;
  std::ranges::copy_if(values, std::back_inserter(expected), IsLarge());

  pf::Pipeline pipeline;
  std::vector<float> kept;
  const pf::Report report = pipeline.run({.scratch_bytes_per_chunk = 1 << 20}, CopyIf(),
                                         pf::input(values), pf::append(kept));
  check_result(report, kept == expected);

  // Where the order does not matter, a lambda is enough.
  std::vector<float> unordered;
  const auto keep_large = [] PLANEFLOW_HOST_DEVICE(float value, pf::Appender<float> large) {
    if (value > 900) large.push_back(value);
  };
  const pf::Report second =
      pipeline.run(pf::elementwise(keep_large), pf::input(values), pf::append(unordered));

  std::ranges::sort(unordered);
  std::ranges::sort(expected);
  check_result(second, unordered == expected);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
