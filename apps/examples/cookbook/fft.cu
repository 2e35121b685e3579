// Your own cuFFT calls. Each lane keeps its plans, under a key that names all that they depend on.

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#ifdef __CUDACC__
#include <cufft.h>
#endif

#include <planeflow/planeflow.hpp>

#include "check.hpp"

namespace {

using Complex = std::complex<float>;

/// The angle after `step` of `length` steps around the circle.
float angle(std::size_t step, std::size_t length) {
  return 2 * std::numbers::pi_v<float> * float(step % length) / float(length);
}

#ifdef __CUDACC__
struct Plan {
  Plan(std::size_t length, std::size_t batch) {
    check(cufftPlan1d(&handle, int(length), CUFFT_C2C, int(batch)), "cufftPlan1d");
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() { cufftDestroy(handle); }

  cufftHandle handle = 0;
};
#endif

struct Fft {
#ifdef __CUDACC__
  void operator()(const pf::CudaChunk& chunk, pf::Items<Complex> signals) const {
    const std::size_t length = signals.length(0);
    const Plan& plan =
        chunk.state<Plan>({length, chunk.count}, [&] { return Plan(length, chunk.count); });
    auto* data = reinterpret_cast<cufftComplex*>(signals.data());
    check(cufftSetStream(plan.handle, chunk.stream), "cufftSetStream");
    check(cufftExecC2C(plan.handle, data, data, CUFFT_FORWARD), "cufftExecC2C");
  }
#endif

  /// The plain sum, so that the program needs no FFT library for the host.
  void operator()(const pf::HostChunk& chunk, pf::Items<Complex> signals) const {
    const std::size_t length = signals.length(0);
    for (std::size_t item = 0; item < chunk.count; ++item) {
      const std::vector<Complex> samples(signals[item].begin(), signals[item].end());
      for (std::size_t bin = 0; bin < length; ++bin) {
        Complex sum = 0;
        for (std::size_t n = 0; n < length; ++n)
          sum += samples[n] * std::polar(1.0F, -angle(bin * n, length));
        signals[item][bin] = sum;
      }
    }
  }
};

/// Signal `i` is a tone in the bin `i % length`.
void transform_tones(pf::Pipeline& pipeline, std::size_t count, std::size_t length,
                     std::size_t batch) {
  std::vector<Complex> signals(count * length);
  for (std::size_t i = 0; i < signals.size(); ++i)
    signals[i] = std::polar(1.0F, angle(i / length * (i % length), length));

  const pf::Report report = pipeline.run({.max_items = batch}, Fft(), pf::inout(signals, length));

  bool is_right = true;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    const float expected = i / length % length == i % length ? float(length) : 0;
    is_right = is_right && std::abs(signals[i] - expected) < 1e-3F;
  }
  check_result(report, is_right);
}

}  // namespace

int main() try {
  // Each job ends in a short chunk. The second differs in its batch, and the third in its length.
  pf::Pipeline pipeline;
  transform_tones(pipeline, 211, 32, 16);
  transform_tones(pipeline, 211, 32, 50);
  transform_tones(pipeline, 211, 48, 50);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
