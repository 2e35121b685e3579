// A wavelet transform, and then your own kernel on its planes. Only each row's mean leaves the GPU.

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include <planeflow/cwt.hpp>

#include "check.hpp"

namespace {

constexpr std::size_t length = 4096;

#ifdef __CUDACC__
/// A warp for each row.
__global__ void mean_of_rows(const float* planes, float* means) {
  float sum = 0;
  for (std::size_t i = threadIdx.x; i < length; i += 32) sum += planes[blockIdx.x * length + i];
  for (unsigned half = 16; half > 0; half /= 2) sum += __shfl_down_sync(~0U, sum, half);
  if (threadIdx.x == 0) means[blockIdx.x] = sum / length;
}
#endif

struct RowMeans {
  /// The chunk's planes, in its scratch.
  template <class Chunk>
  [[nodiscard]] const float* transform(const Chunk& chunk, pf::Items<const float> signals) const {
    const std::size_t size = chunk.count * chain.shape(length).size();
    const pf::Span<float> planes(chunk.template scratch<float>(size), size);
    pf::enqueue(chunk, chain, signals, planes);
    return planes.data();
  }

#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<const float> signals,
                  pf::Items<float> means) const {
    const float* planes = transform(chunk, signals);
    mean_of_rows<<<unsigned(means.element_count()), 32, 0, chunk.stream>>>(planes, means.data());
  }
#endif

  void operator()(const pf::HostChunk& chunk, pf::Items<const float> signals,
                  pf::Items<float> means) const {
    const float* row = transform(chunk, signals);
    for (std::size_t i = 0; i < means.element_count(); ++i, row += length)
      means.data()[i] = std::accumulate(row, row + length, 0.0F) / length;
  }

  pf::Chain chain;
};

}  // namespace

int main() try {
  // Signal `i` is a tone of amplitude 1 at the frequency of the row `i % rows`.
  const std::vector<double> hz{100, 200, 400, 800};
  const std::size_t rows = hz.size();
  constexpr std::size_t count = 50;
  std::vector<float> signals(count * length);
  for (std::size_t i = 0; i < signals.size(); ++i)
    signals[i] = float(std::cos(2 * std::numbers::pi * hz[i / length % rows] * double(i) / 4000));

  const pf::Chain chain = pf::Cwt{.frequencies = hz, .sample_rate = 4000};
  const pf::JobOptions options{
      .max_items = 16,
      .scratch_bytes_per_item = chain.shape(length).size() * sizeof(float),
      .scratch_bytes_per_chunk = pf::enqueue_scratch_bytes(chain, 16, length)};
  pf::Pipeline pipeline;
  std::vector<float> means(count * rows);
  const pf::Report report =
      pipeline.run(options, RowMeans{chain}, pf::input(signals, length), pf::output(means, rows));

  bool is_right = true;
  for (std::size_t i = 0; i < means.size(); ++i) {
    const float expected = i / rows % rows == i % rows ? 1 : 0;
    is_right = is_right && std::abs(means[i] - expected) < 0.05F;
  }
  check_result(report, is_right);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
