// A step on the signal and a transform of your own, each written once for both back ends.

#include <vector>

#include <planeflow/steps.hpp>

#include "check.hpp"

namespace {

#ifdef __CUDACC__
/// The blocks of one `x` share a tile of the batch.
template <class Formula, class Work>
__global__ void fill_tiles(Formula formula, pf::Batch<Work> batch) {
  const Work work = batch[blockIdx.x];
  const std::size_t width = work.out.columns.count;
  for (std::size_t i = blockIdx.y * blockDim.x + threadIdx.x; i < work.out.size();
       i += std::size_t{gridDim.y} * blockDim.x) {
    work.out.data[i] =
        formula(work.in, work.out.rows.first + i / width, work.out.columns.first + i % width);
  }
}

template <class Formula, class Work>
void launch(Formula formula, const pf::CudaChunk& chunk, const pf::Batch<Work>& batch) {
  fill_tiles<<<dim3(unsigned(batch.count()), 32), 256, 0, chunk.stream>>>(formula, batch);
}
#endif

template <class Formula, class Work>
void fill_tile(Formula formula, const Work& work) {
  for (std::size_t row = work.out.rows.first; row < work.out.rows.end(); ++row) {
    for (std::size_t t = work.out.columns.first; t < work.out.columns.end(); ++t)
      work.out(row, t) = formula(work.in, row, t);
  }
}

struct Slope {
  PLANEFLOW_HOST_DEVICE float operator()(const pf::TileView<const float>& in, std::size_t channel,
                                         std::size_t t) const {
    return in(channel, t + 1) - in(channel, t);
  }
};

/// As `numpy.diff`, of real signals.
struct Difference {
  struct Made : pf::SignalStep {
    explicit Made(const Difference& /*parameters*/) {}

    [[nodiscard]] pf::Shape shape(const pf::Shape& in) const override {
      return {in.rows, in.columns - 1};
    }
    [[nodiscard]] pf::Tile needs(const pf::Shape& in, const pf::Tile& out) const override {
      return {in, out.rows, {out.columns.first, out.columns.count + 1}};
    }
    void on_host(const pf::StepWork& work) const override { fill_tile(Slope{}, work); }
#ifdef __CUDACC__
    void on_cuda(const pf::CudaChunk& chunk, const pf::Batch<pf::StepWork>& batch) const override {
      launch(Slope{}, chunk, batch);
    }
#endif
  };

  static pf::Declaration declaration() {
    return pf::declare<Difference, Made>("difference", "Each sample less the one before");
  }
};

struct Product {
  template <class Samples>
  PLANEFLOW_HOST_DEVICE float operator()(const Samples& in, std::size_t lag, std::size_t t) const {
    return in[t] * in[t + lag];
  }
};

/// Row r is the signal times itself r samples later.
struct LagProducts {
  std::size_t lags = 64;

  class Made : public pf::Transform {
   public:
    explicit Made(const LagProducts& parameters) : lags_(parameters.lags) {}

    [[nodiscard]] pf::Shape shape(std::size_t length) const override { return {lags_, length}; }
    void on_host(const pf::HostChunk& /*chunk*/, const pf::TransformWork& work,
                 pf::Span<std::byte> /*scratch*/) const override {
      fill_tile(Product{}, work);
    }
#ifdef __CUDACC__
    void on_cuda(const pf::CudaChunk& chunk, const pf::Batch<pf::TransformWork>& batch,
                 pf::Span<std::byte> /*scratch*/) const override {
      launch(Product{}, chunk, batch);
    }
#endif

   private:
    std::size_t lags_;
  };

  static pf::Declaration declaration() {
    return pf::declare<LagProducts, Made>("lag-products", "Each sample times those after it",
                                          {{"lags", &LagProducts::lags, "Rows", {.least = 1}}});
  }
};

}  // namespace

int main() try {
  constexpr std::size_t lags = 8;
  constexpr std::size_t window = 1000;
  std::vector<float> signal(50 * window + 1);
  for (std::size_t i = 0; i < signal.size(); ++i) signal[i] = float(i * i % 17);

  const pf::Chain chain = Difference{} | pf::Window{window} | LagProducts{lags};
  std::vector<float> planes(chain.count(signal.size()) * chain.shape(signal.size()).size());
  pf::Pipeline pipeline;
  // Starts the GPU, if there is one. So small a job would else stay on the host.
  static_cast<void>(pipeline.backend());
  const pf::Report report = pf::generate(pipeline, chain, pf::input(signal), planes);

  bool is_right = true;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const std::size_t lag = i / window % lags;
    const std::size_t t = i / (lags * window) * window + i % window;
    const auto slope = [&](std::size_t at) { return signal[at + 1] - signal[at]; };
    is_right = is_right && planes[i] == (i % window + lag < window ? slope(t) * slope(t + lag) : 0);
  }
  check_result(report, is_right);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
